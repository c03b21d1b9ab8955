#pragma once

#include <cstdint>
#include <string>

#include "matrix/column_block.hpp"
#include "parallel/communicator.hpp"

namespace ispnmf::matrix {

/// The kinds of entries that a model accepts in addition to positive numbers.
struct InputConstraints {
  bool allows_negative = false;
  bool allows_zero = true;
  bool allows_nan = false;
  bool allows_absent = true;  ///< implicit zeros of a sparse matrix
  bool allows_all_zero = false;
};

/// The count of invalid entries of one kind, and the value and location of the first one (for negative
/// entries, of the minimum).
struct InvalidEntrySummary {
  Index entry_count = 0;
  double value = 0;
  Index sample_index = 0;
  Index feature_index = 0;
};

/// The result of one validation pass over all entries. The summaries count the entries that violate the
/// constraints.
struct ValidationResult {
  InvalidEntrySummary negative_entries;
  InvalidEntrySummary non_finite_entries;
  InvalidEntrySummary zero_entries;
  bool is_all_zero = false;  ///< set only if the constraints reject an all-zero matrix
  double max_magnitude = 0;  ///< the maximum absolute value of the valid entries
  std::uint64_t hash = 0;    ///< of the shape and the entries; independent of the partition

  void operator+=(const ValidationResult& other);
  std::string format_fingerprint() const;

  /// Throws an InputError with the location of an invalid entry if there is one, or if `is_all_zero` is set.
  void require_valid_entries() const;
};

/// Checks all entries against `constraints` and computes their hash. Collective.
template <class T>
ValidationResult validate_matrix(const parallel::Communicator& comm, const ColumnBlock<T>& local_block,
                                 InputConstraints constraints = {});

}  // namespace ispnmf::matrix
