#pragma once

#include "ispnmf/options.hpp"
#include "workflow/task.hpp"

namespace ispnmf::workflow {

/// The matrix that the option "weights" or "uncertainties" names.
struct WeightsInput {
  /// Opens the matrix, with the sample axis if one is given. Null if the job has no such matrix.
  std::function<std::unique_ptr<DataSource>(std::optional<Axis>)> open_source = {};
  bool are_uncertainties = false;
  std::string name = {};  ///< the value of the option

  bool is_given() const { return open_source != nullptr; }
  std::string get_option_name() const { return are_uncertainties ? "uncertainties" : "weights"; }
};

/// Returns whether the input may have negative entries because of uncertainties: a measurement below the
/// detection limit is valid, and the Frobenius loss is defined for it.
inline bool accepts_negative_measurements(const FitOptions& options, bool has_uncertainties) {
  return has_uncertainties && options.loss == kFrobenius;
}

/// Returns the weight of each stored entry of `local_block`, after aligning the samples and features of
/// `input` with the job's. Adds their fingerprint to `identity` as the value of the option. Collective.
template <class T>
std::vector<T> read_entry_weights(const JobContext& job, const WeightsInput& input,
                                  const matrix::ColumnBlock<T>& local_block, Attributes& identity);

}  // namespace ispnmf::workflow
