#include "models/subspace/serialization.hpp"

#include "models/keywords.hpp"
#include "models/option_helpers.hpp"
#include "models/result_codec.hpp"
#include "models/subspace/method_table.hpp"
#include "models/subspace/options.hpp"

namespace ispnmf::subspace {
namespace {

/// The field list of a SubspaceClustering.
template <class Codec, class T>
void map_clustering_fields(Codec& codec, SubspaceClustering<T>& clustering) {
  using models::Extent;
  const bool has_clusters = clustering.embedding.rows() > 0;
  const bool has_low_rank_summary = has_clusters && find_method(clustering.options.method).is_low_rank;
  codec.map_attribute("/", "empty_samples", clustering.empty_samples);
  codec.map_keyword("stop_reason", clustering.stop_reason, models::kStopReasonKeywords);
  codec.map_attribute("/", "eigengap", clustering.eigengap, has_clusters);
  codec.map_attribute("/", "disconnected", clustering.disconnected, has_clusters);
  codec.map_attribute("/", "representation_rank", clustering.rank, has_low_rank_summary);
  codec.map_attribute("/", "neighbour_recall", clustering.neighbour_recall, has_low_rank_summary);
  codec.map_keyword("neighbours", clustering.options.neighbours, models::kNeighbourSearchKeywords,
                    has_low_rank_summary);

  codec.map_array({"clusters", Extent::kSamples}, clustering.clusters, has_clusters);
  codec.map_array({"outlier_score", Extent::kSamples}, clustering.outlier_score, has_clusters);
  codec.map_array({"embedding", Extent::kSamples, Extent::kClusters}, clustering.embedding, has_clusters);
  models::map_history_series(codec, "objective", clustering.history.objective);
  models::map_history_series(codec, "relative_error", clustering.history.relative_error);
  models::map_history_series(codec, "residual", clustering.history.residual);
  models::map_history_series(codec, "seconds", clustering.history.seconds);
}

}  // namespace

template <class T>
ResultData encode_clustering(SubspaceClustering<T> clustering) {
  ResultData result;
  models::encode_iteration_summary(clustering, result);
  Attributes& root = result.attributes["/"];
  root["method"] = get_method_name(clustering.options.method);
  if (!clustering.history.residual.empty()) root["residual"] = clustering.history.residual.back();
  models::ResultEncoder encoder(result);
  map_clustering_fields(encoder, clustering);
  return result;
}

template <class T>
SubspaceClustering<T> decode_clustering(const ResultData& result) {
  SubspaceClustering<T> clustering;
  clustering.options = models::parse_stored_options(get_subspace_option_table(),
                                                    models::get_group_attributes(result, "options"));
  models::ResultDecoder decoder(result);
  map_clustering_fields(decoder, clustering);
  return clustering;
}

template ResultData encode_clustering(SubspaceClustering<float>);
template ResultData encode_clustering(SubspaceClustering<double>);
template SubspaceClustering<float> decode_clustering(const ResultData&);
template SubspaceClustering<double> decode_clustering(const ResultData&);

}  // namespace ispnmf::subspace
