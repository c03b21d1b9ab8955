#include "models/subspace/resolve.hpp"

#include <format>

#include <algorithm>
#include <cmath>

#include "models/option_helpers.hpp"
#include "models/subspace/method_table.hpp"
#include "models/subspace/options.hpp"

namespace ispnmf::subspace {
namespace {

constexpr Index kMaxExactSearchSampleCount = 30000;

void validate_subspace_options(const SubspaceOptions& options, Index sample_count) {
  models::validate_option_ranges(get_subspace_option_table(), options);
  if (options.clusters > sample_count)
    throw OptionError("clusters",
                      std::format("is {}, but there are only {} samples", options.clusters, sample_count));
  const auto& method = find_method(options.method);
  for (const Option<SubspaceOptions>& option : get_low_rank_options()) {
    if (method.is_low_rank || !models::is_option_set(option, options)) continue;
    throw OptionError(option.spec.name,
                      std::format("and the other low-rank options do not apply to --method {}", method.name));
  }
  if (sample_count > method.max_sample_count) {
    throw OptionError(
        "method",
        std::format("{} stores n x n matrices and accepts at most {} samples, but there are {}; the "
                    "low-rank methods have no such limit",
                    method.name, method.max_sample_count, sample_count));
  }
}

}  // namespace

SubspaceOptions resolve_options(SubspaceOptions options, Index feature_count, Index sample_count) {
  validate_subspace_options(options, sample_count);
  const auto& method = find_method(options.method);
  options.lambda = options.lambda.value_or(method.default_lambda);
  options.max_iter = options.max_iter.value_or(method.default_max_iter);
  options.tol = options.tol.value_or(method.default_tol);
  if (!method.is_low_rank) return options;

  options.subspace_dim = std::min(options.subspace_dim.value_or(9), feature_count);
  options.row_space =
      std::min({options.row_space.value_or(2 * compute_expected_rank(options)), feature_count, sample_count});
  options.graph_neighbours = std::min(
      options.graph_neighbours.value_or(std::clamp<Index>(sample_count / (2 * options.clusters), 5, 30)),
      sample_count - 1);
  if (options.neighbours == NeighbourSearch::kAuto)
    options.neighbours =
        sample_count <= kMaxExactSearchSampleCount ? NeighbourSearch::kExact : NeighbourSearch::kApproximate;
  return options;
}

Index compute_expected_rank(const SubspaceOptions& options) {
  return options.clusters * (options.subspace_dim.value() + 1);
}

matrix::InputConstraints get_input_constraints(const SubspaceOptions& options) {
  return {.allows_negative = preprocess::accepts_negative_input(make_preprocessing_options(options))};
}

preprocess::PreprocessingOptions make_preprocessing_options(const SubspaceOptions& options) {
  return {.preprocess = options.preprocess,
          .normalize = find_method(options.method).is_low_rank ? Normalize::kL2 : options.normalize,
          .parameters = options.parameters,
          .accepts_negative_data = true};
}

parallel::MemoryRequirement estimate_memory(const SubspaceOptions& options, const models::BlockShape& shape,
                                            int thread_count) {
  const auto to_double = [](Index count) { return static_cast<double>(count); };
  const double value_bytes = to_double(shape.bytes_per_value);
  const double feature_count = to_double(shape.feature_count);
  const double sample_count = to_double(shape.total_sample_count);
  const double block_size = to_double(options.clusters + 16);  // the block size of the eigensolver
  const double edge_count = to_double(options.graph_neighbours.value_or(0));
  double bytes_per_sample = 64 + edge_count * (40 + 4 * value_bytes) + block_size * (32 + 8 * value_bytes);
  double replicated_bytes = 60e6 + 48 * block_size * block_size;
  if (!find_method(options.method).is_low_rank) {
    bytes_per_sample += value_bytes * (3 * sample_count + 4 * feature_count) + 8 * sample_count;
    replicated_bytes += (32 + 2 * value_bytes) * feature_count * sample_count +
                        48 * std::pow(std::min(feature_count, sample_count), 2);
  } else {
    const double row_count = to_double(options.row_space.value() + 16);
    bytes_per_sample = std::max(bytes_per_sample, 9 * row_count * value_bytes);
    replicated_bytes +=
        feature_count * row_count * (16 + (3 + 3 * thread_count) * value_bytes) + 64 * row_count * row_count;
  }
  return {to_double(shape.stored_entry_count) * (value_bytes + (shape.is_sparse ? 4 : 0)) +
              to_double(shape.local_sample_count) * bytes_per_sample,
          replicated_bytes};
}

}  // namespace ispnmf::subspace
