#include "workflow/tasks/entry_weights.hpp"

#include <cmath>
#include <format>

#include "matrix/repartition.hpp"
#include "parallel/fetch_records.hpp"
#include "preprocess/steps/alignment.hpp"
#include "workflow/input.hpp"
#include "workflow/tasks/input_alignment.hpp"

namespace ispnmf::workflow {
namespace {

/// Opens `input`. A file in the format of the job's input has the same orientation, unless it declares one.
std::unique_ptr<DataSource> open_weights_source(const JobContext& job, const WeightsInput& input) {
  std::unique_ptr<DataSource> source = input.open_source(job.input_options.sample_axis);
  const MatrixMetadata& metadata = source->get_metadata();
  if (metadata.is_orientation_assumed && metadata.format == job.metadata.format &&
      metadata.sample_axis != job.metadata.sample_axis)
    return input.open_source(job.metadata.sample_axis);
  return source;
}

/// Returns the columns at the global `sample_indices` of the matrix whose local block is `block`. Collective.
template <class T>
matrix::ColumnBlock<T> fetch_columns(const parallel::Communicator& comm, const matrix::ColumnBlock<T>& block,
                                     std::span<const Index> sample_indices) {
  if (!block.is_sparse) {
    auto columns = matrix::ColumnBlock<T>::make_dense_block(block.feature_count, std::ssize(sample_indices));
    columns.values = parallel::fetch_records<T>(comm, block.values, sample_indices, block.feature_count);
    return columns;
  }
  const Index first_entry_index =
      comm.gather_partition(std::ssize(block.values)).get_block(comm.get_rank()).first;
  Buffer<Index> entry_bounds;  // the global start and end of each column's entries
  for (Index j = 0; j < block.get_column_count(); ++j) {
    entry_bounds.push_back(first_entry_index + block.column_offsets[j]);
    entry_bounds.push_back(first_entry_index + block.column_offsets[j + 1]);
  }
  entry_bounds = parallel::fetch_records<Index>(comm, entry_bounds, sample_indices, 2);
  matrix::ColumnBlock<T> columns;
  columns.clear_columns(block.feature_count, true);
  std::vector<Index> entry_indices;
  for (std::size_t j = 0; j < sample_indices.size(); ++j) {
    entry_indices.append_range(std::views::iota(entry_bounds[2 * j], entry_bounds[2 * j + 1]));
    columns.column_offsets.push_back(std::ssize(entry_indices));
  }
  columns.values = parallel::fetch_records<T>(comm, block.values, entry_indices);
  columns.feature_indices = parallel::fetch_records<std::int32_t>(comm, block.feature_indices, entry_indices);
  return columns;
}

/// Reads `source` in the order of the job's samples and features, partitioned by `sample_partition`.
template <class T>
matrix::ColumnBlock<T> read_aligned_block(const JobContext& job, DataSource& source, const std::string& owner,
                                          const parallel::Partition& sample_partition) {
  const MatrixMetadata& metadata = source.get_metadata();
  const Annotations annotations = source.read_annotations();
  const std::vector<Index> sample_indices = align_input(
      job, ItemKind::kSample, {owner, format_list(annotations.sample_names), metadata.sample_count},
      analysis::Coverage::kAll);
  const std::vector<Index> feature_indices = align_input(
      job, ItemKind::kFeature, {owner, format_list(annotations.feature_names), metadata.feature_count},
      analysis::Coverage::kAll);

  matrix::ColumnBlock<T> block;
  source.read_local_block(block);
  if (feature_indices != make_indices(metadata.feature_count)) {
    preprocess::PreprocessingOptions options{.alignment = {std::vector<Index>(metadata.feature_count, -1),
                                                           make_indices(job.metadata.feature_count)}};
    for (Index i = 0; i < job.metadata.feature_count; ++i)
      options.alignment.target_indices[feature_indices[i]] = i;
    preprocess::AlignmentStep<T>(options).apply_transform(block);
  }
  if (sample_indices == make_indices(metadata.sample_count))
    return matrix::repartition_columns(job.comm, block, sample_partition);
  const Range local_range = sample_partition.get_block(job.comm.get_rank());
  return fetch_columns(job.comm, block,
                       std::span(sample_indices).subspan(local_range.first, local_range.count));
}

}  // namespace

template <class T>
std::vector<T> read_entry_weights(const JobContext& job, const WeightsInput& input,
                                  const matrix::ColumnBlock<T>& local_block, Attributes& identity) {
  const auto make_error = [&](const std::string& reason) {
    return OptionError(input.get_option_name(), input.name + ": " + reason);
  };
  const std::unique_ptr<DataSource> source = open_weights_source(job, input);
  if (source->get_metadata().is_sparse != job.metadata.is_sparse) {
    throw make_error(std::format("it has {}, but the input has {}", describe_matrix(source->get_metadata()),
                                 describe_matrix(job.metadata)));
  }
  const matrix::ColumnBlock<T> block =
      read_aligned_block<T>(job, *source, std::format("--{} {}", input.get_option_name(), input.name),
                            job.comm.gather_partition(local_block.get_column_count()));
  if (job.comm.reduce_any(block.column_offsets != local_block.column_offsets ||
                          block.feature_indices != local_block.feature_indices))
    throw make_error("it must store the same entries as the input");
  identity[input.get_option_name()] = matrix::validate_matrix(job.comm, block).format_fingerprint();

  std::vector<T> weights(std::from_range, block.values);
  bool are_valid = true;
  for (auto&& [weight, value] : std::views::zip(weights, local_block.values)) {
    if (std::isnan(value)) weight = 1;  // the weight of a missing entry is ignored
    are_valid = are_valid && weight >= 0;
    if (input.are_uncertainties) weight = 1 / (weight * weight);
    are_valid = are_valid && std::isfinite(weight);
  }
  if (job.comm.reduce_any(!are_valid)) {
    throw make_error(input.are_uncertainties ? "each must be positive, and large enough to square"
                                             : "each must be finite and not negative");
  }
  return weights;
}

template std::vector<float> read_entry_weights(const JobContext&, const WeightsInput&,
                                               const matrix::ColumnBlock<float>&, Attributes&);
template std::vector<double> read_entry_weights(const JobContext&, const WeightsInput&,
                                                const matrix::ColumnBlock<double>&, Attributes&);

}  // namespace ispnmf::workflow
