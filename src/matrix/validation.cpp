#include "matrix/validation.hpp"

#include <format>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "ispnmf/error.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::matrix {
namespace {

template <class T>
void validate_entries(const ColumnBlock<T>& x, Index j, Index sample_index, InputConstraints constraints,
                      ValidationResult& result) {
  x.for_each_entry(j, [&](Index feature_index, T value) {
    ValidationResult entry_result;
    if (std::isnan(value) && constraints.allows_nan) return;
    if (!std::isfinite(value)) {
      entry_result.non_finite_entries = {1, value, sample_index, feature_index};
    } else if (value < 0 && !constraints.allows_negative) {
      entry_result.negative_entries = {1, value, sample_index, feature_index};
    } else if (value == 0 && !constraints.allows_zero) {
      entry_result.zero_entries = {1, value, sample_index, feature_index};
    } else {
      entry_result.max_magnitude = std::abs(value);
    }
    result += entry_result;
  });
}

template <class T>
ValidationResult validate_columns(const ColumnBlock<T>& x, Range sample_range, Index first_sample_index,
                                  InputConstraints constraints) {
  ValidationResult result;
  for (Index j = sample_range.first; j < sample_range.end(); ++j) {
    const auto values = x.get_column_values(j);
    std::uint64_t hash = (first_sample_index + j) * 0x9E3779B97F4A7C15U + x.feature_count;
    hash = XXH3_64bits_withSeed(values.data(), values.size() * sizeof(T), hash);
    if (x.is_sparse)
      hash = XXH3_64bits_withSeed(x.feature_indices.data() + x.column_offsets[j], values.size() * 4, hash);
    result.hash += hash;
    if (!constraints.allows_absent && values.size() < x.feature_count) {
      Index feature_index = 0;
      while (feature_index < values.size() &&
             x.feature_indices[x.column_offsets[j] + feature_index] == feature_index)
        ++feature_index;
      result += {.negative_entries = {},
                 .non_finite_entries = {},
                 .zero_entries = {x.feature_count - values.size(), 0, first_sample_index + j, feature_index}};
    }
    if (values.size() == 0) continue;
    const T min_value = values.minCoeff();
    if (!std::isfinite(values.sum()) || (min_value < 0 && !constraints.allows_negative) ||
        (min_value == 0 && !constraints.allows_zero)) {
      validate_entries(x, j, first_sample_index + j, constraints, result);
    } else {
      result.max_magnitude = std::max<double>({result.max_magnitude, values.maxCoeff(), -min_value});
    }
  }
  return result;
}

void merge_summaries(InvalidEntrySummary& summary, const InvalidEntrySummary& other, bool uses_other_entry) {
  const Index entry_count = summary.entry_count + other.entry_count;
  if (uses_other_entry) summary = other;
  summary.entry_count = entry_count;
}

[[noreturn]] void throw_invalid_entries(const InvalidEntrySummary& summary, const std::string& defect_name,
                                        const std::string& entry_description, const std::string& advice) {
  throw InputError(std::format("{} {} {}; the {} at sample {}, feature {} (0-based). {}", summary.entry_count,
                               summary.entry_count == 1 ? "entry is" : "entries are", defect_name,
                               entry_description, summary.sample_index, summary.feature_index, advice));
}

}  // namespace

void ValidationResult::operator+=(const ValidationResult& other) {
  merge_summaries(negative_entries, other.negative_entries,
                  other.negative_entries.value < negative_entries.value);
  merge_summaries(non_finite_entries, other.non_finite_entries, non_finite_entries.entry_count == 0);
  merge_summaries(zero_entries, other.zero_entries, zero_entries.entry_count == 0);
  max_magnitude = std::max(max_magnitude, other.max_magnitude);
  hash += other.hash;
}

std::string ValidationResult::format_fingerprint() const {
  return std::format("{:016x}", hash);
}

void ValidationResult::require_valid_entries() const {
  if (non_finite_entries.entry_count > 0 && std::isnan(non_finite_entries.value)) {
    throw_invalid_entries(non_finite_entries, "not finite", "first is NaN",
                          "If NaN marks a missing value, use fit with --model nmf --missing nan");
  }
  if (non_finite_entries.entry_count > 0)
    throw_invalid_entries(non_finite_entries, "not finite", "first is infinite",
                          "Replace or remove these entries");
  if (negative_entries.entry_count > 0) {
    throw_invalid_entries(
        negative_entries, "negative", std::format("minimum is {:g}", negative_entries.value),
        "NMF requires non-negative data, such as counts that were not centred or scaled; fit accepts "
        "negative entries with --model semi, svd or pca, without --preprocess");
  }
  if (zero_entries.entry_count > 0)
    throw_invalid_entries(
        zero_entries, "zero", "first is",
        "A --loss with beta <= 0 is infinite at a zero entry; add a small constant, or use --loss kl");
  if (is_all_zero) throw InputError("every entry is zero; expected at least one nonzero entry");
}

template <class T>
ValidationResult validate_matrix(const parallel::Communicator& comm, const ColumnBlock<T>& local_block,
                                 InputConstraints constraints) {
  const Index first_sample_index =
      comm.gather_partition(local_block.get_column_count()).get_block(comm.get_rank()).first;
  const ValidationResult local_result = parallel::run_parallel_reduce(
      local_block.get_column_count(), local_block.get_grain_size(), [&](Range sample_range) {
        return validate_columns(local_block, sample_range, first_sample_index, constraints);
      });
  ValidationResult global_result;
  for (const ValidationResult& process_result : comm.all_gather(local_result))
    global_result += process_result;
  global_result.is_all_zero = global_result.max_magnitude == 0 && !constraints.allows_all_zero;
  return global_result;
}

template ValidationResult validate_matrix(const parallel::Communicator&, const ColumnBlock<float>&,
                                          InputConstraints);
template ValidationResult validate_matrix(const parallel::Communicator&, const ColumnBlock<double>&,
                                          InputConstraints);

}  // namespace ispnmf::matrix
