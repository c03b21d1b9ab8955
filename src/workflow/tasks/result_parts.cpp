#include "workflow/tasks/result_parts.hpp"

#include "cluster/scores.hpp"
#include "parallel/transfer.hpp"

namespace ispnmf::workflow {

void add_cluster_scores(const JobContext& job, ResultData& result) {
  if (job.input_options.labels.empty() || !result.arrays.contains("clusters")) return;
  const Buffer<std::int32_t> clusters =
      parallel::gather_to_root(job.comm, result.arrays.at("clusters").get_values<std::int32_t>());
  cluster::Scores scores;
  job.comm.run_on_root(
      [&] { scores = cluster::compute_scores(clusters, encode_labels(job.annotations.labels)); });
  job.comm.broadcast_value(scores);
  result.attributes["/"].insert({{"accuracy", scores.accuracy}, {"nmi", scores.nmi}, {"ari", scores.ari}});
}

std::vector<Index> select_example_indices(Index sample_count) {
  std::vector<Index> indices(std::min<Index>(sample_count, 12));
  for (Index i = 0; i < std::ssize(indices); ++i)
    indices[i] = Range{0, sample_count}.get_partition(i, std::ssize(indices)).first;
  return indices;
}

template <class T>
void add_examples(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                  std::vector<Index> sample_indices, ResultData& result) {
  // A report can be given the image shape of any dense input.
  constexpr Index kMaxPixelCount = 65536;
  if (job.metadata.image_shape.empty() &&
      (job.metadata.is_sparse || job.metadata.feature_count > kMaxPixelCount))
    return;

  const Index first_sample_index = data.input_partition.get_block(job.comm.get_rank()).first;
  Matrix<T> examples = Matrix<T>::Zero(data.x.get_feature_count(), std::ssize(sample_indices));
  for (Index i = 0; i < examples.cols(); ++i) {
    const Index local_index = sample_indices[i] - first_sample_index;
    const Index j =
        std::ranges::lower_bound(data.retained_indices, local_index) - data.retained_indices.begin();
    if (j == std::ssize(data.retained_indices) || data.retained_indices[j] != local_index) continue;
    data.x.get_local_block().for_each_entry(j, [&](Index feature_index, T value) {
      examples(feature_index, i) = static_cast<T>(value * data.sample_scales[j]);
    });
  }
  result.arrays["examples/X"] = make_array(job.comm.reduce_sum(std::move(examples)));
  result.arrays["examples/samples"] = make_array(std::move(sample_indices));
}

template void add_examples(const JobContext&, const preprocess::PreprocessedData<float>&, std::vector<Index>,
                           ResultData&);
template void add_examples(const JobContext&, const preprocess::PreprocessedData<double>&, std::vector<Index>,
                           ResultData&);

}  // namespace ispnmf::workflow
