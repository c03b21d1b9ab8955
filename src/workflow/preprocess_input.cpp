#include "workflow/preprocess_input.hpp"

#include <format>

#include "core/array.hpp"

namespace ispnmf::workflow {
namespace {

/// Returns the batches of the local samples, numbered in order of first occurrence. Collective.
SampleBatches distribute_batches(const JobContext& job, Index local_sample_count) {
  constexpr std::size_t kMaxBatchCount = 1024;
  std::vector<std::int32_t> indices;
  std::vector<std::string> names;
  job.comm.run_on_root([&] {
    indices = encode_labels(job.annotations.batches);
    const std::vector<std::string> sample_batches = format_list(job.annotations.batches);
    for (const auto& [j, batch_index] : std::views::enumerate(indices)) {
      if (batch_index < 0) throw InputError(std::format("the batch of sample {} is missing", j));
      if (batch_index == std::ssize(names)) names.push_back(sample_batches[j]);
    }
    if (names.size() > kMaxBatchCount) {
      throw InputError(std::format("the samples have {} distinct batches, which exceeds the limit of {}",
                                   format_count(std::ssize(names)), format_count(kMaxBatchCount)));
    }
  });
  job.comm.broadcast_value(indices);
  if (indices.empty()) return {};
  names.resize(1 + std::ranges::max(indices));
  for (std::string& name : names) job.comm.broadcast_value(name);
  const Range local_range = job.comm.gather_partition(local_sample_count).get_block(job.comm.get_rank());
  return {std::move(names),
          {std::from_range, std::span(indices).subspan(local_range.first, local_range.count)}};
}

}  // namespace

template <class T>
preprocess::PreprocessedData<T> preprocess_job_input(const JobContext& job,
                                                     matrix::ColumnBlock<T> local_block,
                                                     preprocess::PreprocessingOptions options,
                                                     std::vector<T> weights,
                                                     std::string* aligned_fingerprint) {
  options.feature_names = format_list(job.annotations.feature_names);
  options.batches = distribute_batches(job, local_block.get_column_count());
  preprocess::PreprocessedData<T> data = preprocess::preprocess_samples(
      job.comm, std::move(local_block), options, std::move(weights), aligned_fingerprint);
  for (const std::string& message : data.selection.messages) job.log_info("  " + message);
  return data;
}

template <class T>
void add_selection(const JobContext& job, const preprocess::PreprocessedData<T>& data, ResultData& result) {
  Attributes& root = result.attributes["/"];
  if (data.filtered_sample_count > 0) {
    std::vector<std::int32_t> is_filtered(data.count_local_inputs(), 1);
    for (const Index j : data.selection.sample_indices) is_filtered[j] = 0;
    result.arrays[preprocess::kFilteredSamplesName] =
        make_array(std::move(is_filtered), Distribution::kPartitionedBySample);
    root["filtered_samples"] = data.filtered_sample_count;
  }
  if (!data.step_parameters.arrays.contains(preprocess::kFeatureIndicesName)) return;
  const std::vector<Index>& indices = data.selection.input_features;
  const List& names = job.annotations.feature_names;
  root["features"] = std::ssize(indices);
  if (std::ssize(indices) < job.metadata.feature_count) root["image_shape"] = std::vector<Index>();
  if (!job.comm.is_root()) return;
  result.lists["feature_names"] = count_items(names) > 0 ? select_items(names, indices) : List(indices);
  result.lists[preprocess::kInputFeatureNamesName] = names;
}

#define ISPNMF_INSTANTIATE(T)                                                                              \
  template preprocess::PreprocessedData<T> preprocess_job_input(const JobContext&, matrix::ColumnBlock<T>, \
                                                                preprocess::PreprocessingOptions,          \
                                                                std::vector<T>, std::string*);             \
  template void add_selection(const JobContext&, const preprocess::PreprocessedData<T>&, ResultData&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::workflow
