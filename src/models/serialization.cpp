#include "models/serialization.hpp"

#include <set>

#include "models/fit_options.hpp"
#include "models/isp/out_of_sample.hpp"
#include "models/keywords.hpp"
#include "models/model_table.hpp"
#include "models/nmf/sample_penalty.hpp"
#include "models/resolve.hpp"
#include "models/result_codec.hpp"
#include "models/step_parameters.hpp"

namespace ispnmf::models {
namespace {

const ArraySpec kBasisSpec{"W", Extent::kFeatures, Extent::kRank};
const ArraySpec kEmbeddingSpec{"embedding", Extent::kSamples, Extent::kRank};
const ArraySpec kScalesSpec{"model/scales", Extent::kRank};
const ArraySpec kClustersSpec{"clusters", Extent::kSamples};
const ArraySpec kCentresSpec{"model/centres", Extent::kClusters, Extent::kRank};

/// The field list of a Factorization. `model.w` holds W', whose columns are the rows of the stored array.
template <class Codec, class T>
void map_model_fields(Codec& codec, Factorization<T>& model) {
  const bool has_factors = model.w.size() > 0;
  const bool has_neighbours = model.options.neighbours != NeighbourSearch::kAuto;
  codec.map_attribute("/", "empty_samples", model.empty_samples);
  codec.map_attribute("/", "empty_features", model.empty_features);
  codec.map_attribute("/", "dead_components", model.dead_components);
  codec.map_attribute("/", "neighbour_recall", model.neighbour_recall, has_neighbours);
  codec.map_keyword("neighbours", model.options.neighbours, kNeighbourSearchKeywords, has_neighbours);
  codec.map_keyword("pairs", model.options.pairs, kPairsKeywords, model.options.pairs != Pairs::kAuto);
  codec.map_keyword("stop_reason", model.stop_reason, kStopReasonKeywords);
  codec.map_keyword("clustered_by", model.clustered_by, kClustererKeywords);
  codec.map_attribute("model", "slope", model.terms.slope, has_factors);
  codec.map_attribute("model", "ridge", model.terms.ridge, has_factors);
  codec.map_attribute("model", "attraction", model.terms.attraction, has_factors);

  codec.map_array(kBasisSpec, model.w, has_factors);
  codec.map_array(kEmbeddingSpec, model.embedding, has_factors);
  codec.map_array({"H", Extent::kSamples, Extent::kRank}, model.h, model.h.rows() > 0);
  codec.map_array(kClustersSpec, model.clusters, model.clustered_by.has_value());
  codec.map_array(kCentresSpec, model.centres, model.centres.size() > 0);
  codec.map_array(kScalesSpec, model.scales, model.scales.size() > 0);
  codec.map_array(get_products_spec(), model.products, model.products.rows() > 0);
  codec.map_array(get_mean_spec(), model.mean, model.mean.size() > 0);
  codec.map_array({preprocess::kFeatureWeightsName, Extent::kFeatures}, model.feature_weights,
                  model.feature_weights.size() > 0);
  map_history_series(codec, "objective", model.history.objective);
  map_history_series(codec, "relative_error", model.history.relative_error);
  map_history_series(codec, "seconds", model.history.seconds);
  map_history_series(codec, "kl", model.history.kl);
  map_history_series(codec, "step", model.history.step);
}

/// A codec that records what the field list maps.
struct FieldIndex {
  std::map<std::string, Distribution> array_distributions;
  std::set<std::string> model_attribute_names;

  void map_array(const ArraySpec& spec, const auto& /*field*/, bool /*is_present*/) {
    array_distributions[spec.name] = spec.get_distribution();
  }
  void map_attribute(const std::string& group, const std::string& name, const auto&... /*field*/) {
    if (group == "model") model_attribute_names.insert(name);
  }
  void map_keyword(const auto&... /*field*/) {}
};

FieldIndex index_model_fields() {
  FieldIndex fields;
  Factorization<double> model;
  map_model_fields(fields, model);
  return fields;
}

/// Returns true if `path` is the group /model or is inside it, but is not checkpoint state.
bool is_model_path(const std::string& path) {
  return (path + "/").starts_with("model/") && !(path + "/").starts_with("model/state/");
}

/// Returns the contents of /model that have no field in Factorization. The copy owns its arrays.
ResultData extract_model_data(const ResultData& result) {
  const FieldIndex fields = index_model_fields();
  ResultData model_data;
  for (const auto& [name, array] : result.arrays) {
    if (!is_model_path(name) || fields.array_distributions.contains(name)) continue;
    NumericArray& array_copy = model_data.arrays[name] = array;
    if (array.owner != nullptr) continue;
    visit_values(array, [&](auto values) {
      const NumericArray owning_array = make_array(std::vector(values.begin(), values.end()));
      array_copy.data = owning_array.data;
      array_copy.owner = owning_array.owner;
    });
  }
  for (const auto& [name, list] : result.lists) {
    if (is_model_path(name)) model_data.lists[name] = list;
  }
  for (const auto& [group, attributes] : result.attributes) {
    for (const auto& [name, value] : attributes) {
      if (is_model_path(group) && (group != "model" || !fields.model_attribute_names.contains(name)))
        model_data.attributes[group][name] = value;
    }
  }
  return model_data;
}

}  // namespace

template <class T>
ResultData encode_model(Factorization<T> model) {
  ResultData result = std::move(model.model_data);
  encode_iteration_summary(model, result);
  Attributes& root = result.attributes["/"];
  root["objective_is_estimate"] = Index{model.options.pairs == Pairs::kSampled ? 1 : 0};
  if (!model.history.kl.empty()) root["kl"] = model.history.kl.back();
  if (model.clustered_by)
    root["clusters_found"] = model.centres.size() > 0 ? model.centres.cols() : model.options.rank;

  model.w = model.w.transpose().eval();
  ResultEncoder encoder(result);
  map_model_fields(encoder, model);
  return result;
}

template <class T>
Factorization<T> decode_model(const ResultData& result) {
  const Attributes root = get_group_attributes(result, "/");
  std::map<Extent, Index> extents;
  if (root.contains("features")) extents[Extent::kFeatures] = get_attribute<Index>(root, "features");
  if (root.contains("clusters_found"))
    extents[Extent::kClusters] = get_attribute<Index>(root, "clusters_found");
  ResultDecoder decoder(result, extents);

  Factorization<T> model;
  model.options = decode_fit_options(get_group_attributes(result, "options"));
  for (const ArraySpec& spec : {kBasisSpec, kEmbeddingSpec, kScalesSpec}) decoder.require_array(spec);
  for (const ArraySpec& spec : find_model(model.options.model).arrays) decoder.require_array(spec);
  map_model_fields(decoder, model);
  if (model.clustered_by) decoder.require_array(kClustersSpec);
  if (model.clustered_by == Clusterer::kKmeans) decoder.require_array(kCentresSpec);
  if (model.w.size() == 0) throw InputError("/W is empty");
  model.w = model.w.transpose().eval();
  model.options.rank = model.w.cols();
  model.model_data = extract_model_data(result);

  preprocess::PreprocessingOptions preprocessing_options = make_preprocessing_options(model.options, false);
  preprocessing_options.stored_parameters = view_step_parameters(model);
  preprocess::validate_stored_parameters(preprocessing_options);
  return model;
}

std::optional<Distribution> get_model_array_distribution(const std::string& name) {
  std::map<std::string, Distribution> distributions = index_model_fields().array_distributions;
  for (const ModelEntry& model : get_model_table()) {
    for (const ArraySpec& spec : model.arrays) distributions[spec.name] = spec.get_distribution();
  }
  for (const char* array_name : {kPenaltyOffsetsName, kBatchIndicesName, preprocess::kFilteredSamplesName})
    distributions[array_name] = Distribution::kPartitionedBySample;
  if (distributions.contains(name)) return distributions.at(name);
  return is_model_path(name) ? std::optional(Distribution::kReplicated) : std::nullopt;
}

template ResultData encode_model(Factorization<float>);
template ResultData encode_model(Factorization<double>);
template Factorization<float> decode_model(const ResultData&);
template Factorization<double> decode_model(const ResultData&);

}  // namespace ispnmf::models
