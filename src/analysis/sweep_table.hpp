#pragma once

#include <optional>
#include <vector>

#include "core/dense.hpp"
#include "ispnmf/result_data.hpp"

namespace ispnmf::analysis {

/// Holds the current statistics of a rank sweep, with one row per rank. NaN means undefined.
struct SweepTable {
  std::vector<Index> rank;
  std::vector<double> heldout_error;      ///< the median held-out error of the fits
  std::vector<double> heldout_deviation;  ///< the standard deviation of the held-out error
  std::vector<double> training_error;     ///< the median training error of the fits
  std::vector<double> stability;
  std::vector<Index> fit_counts;  ///< the number of successful fits
  std::vector<Index> failure_counts;

  /// Appends a row. `errors` has one column per completed fit: its held-out and training error, or NaN if it
  /// failed.
  void add_row(Index row_rank, const Matrix<double>& errors, double row_stability);

  /// Returns the lowest rank whose held-out error is close to the minimum, or no value if every fit failed.
  std::optional<Index> recommend_rank() const;
};

/// Adds the arrays of /sweep, the fit counts and the recommended rank, if there is one, to `result`.
void save_sweep_table(const SweepTable& table, ResultData& result);

/// Reads /sweep from a result or a checkpoint. A missing column is all zero. Throws InputError if the columns
/// differ in length.
SweepTable load_sweep_table(const ResultData& result);

}  // namespace ispnmf::analysis
