#include "analysis/project.hpp"

#include "cluster/centres.hpp"
#include "cluster/clusterers.hpp"
#include "models/model_table.hpp"
#include "models/reference_samples.hpp"
#include "models/resolve.hpp"

namespace ispnmf::analysis {
namespace {

/// Assigns the embedded samples by the rule of the model's clusterer, or otherwise to the cluster of the
/// nearest training sample. Returns one row. Collective and resumable.
template <class T>
Matrix<std::int32_t> assign_clusters(const models::TransformContext<T>& context) {
  const Factorization<T>& model = context.model;
  const auto map_row = [](const std::vector<std::int32_t>& clusters) {
    return Eigen::RowVectorXi::Map(clusters.data(), std::ssize(clusters));
  };
  if (model.clustered_by == Clusterer::kStrongest)
    return map_row(cluster::find_strongest_components(context.embedding));
  if (model.clustered_by == Clusterer::kKmeans) {
    const auto data_unit = static_cast<T>(context.data.data_unit);
    return map_row(
        cluster::Centres<T>(model.centres / data_unit).assign_labels(context.embedding / data_unit));
  }
  auto clustered_samples = std::views::iota(Index{0}, model.embedding.cols()) |
                           std::views::filter([&](Index j) { return model.clusters[j] >= 0; }) |
                           std::ranges::to<std::vector>();
  const models::ReferenceSamples<T> training_samples(context.data.x.get_comm(), model.embedding,
                                                     std::move(clustered_samples));
  context.observer.start_phase("neighbours");
  const Matrix<Index> neighbour_ids =
      training_samples.find_nearest_samples(context.embedding, 1, context.observer, "nearest").ids;
  return training_samples.fetch_values(model.clusters, std::span(neighbour_ids.data(), neighbour_ids.size()));
}

/// Converts the outputs in `context` to the units of the input, with zeros for the empty samples. Collective.
template <class T>
Projection<T> build_projection(const models::TransformContext<T>& context) {
  const preprocess::PreprocessedData<T>& data = context.data;
  const Matrix<T> zeros = Matrix<T>::Zero(context.h.rows(), data.count_local_inputs());
  Projection<T> projection{zeros, zeros, {}, context.relative_error};
  projection.h(Eigen::indexing::all, data.retained_indices) =
      (context.h.template cast<double>() * data.sample_scales.asDiagonal()).template cast<T>();
  projection.embedding(Eigen::indexing::all, data.retained_indices) = context.embedding;
  if (context.model.clustered_by)
    projection.clusters = data.expand_to_input_samples(
        {context.clusters.data(), context.clusters.data() + context.clusters.size()});
  if (data.x.get_comm().reduce_any(!projection.h.allFinite() || !projection.embedding.allFinite()))
    throw Error("the coefficients overflow; use a model of --precision double, or scale the input down");
  return projection;
}

}  // namespace

matrix::InputConstraints get_input_constraints(const FitOptions& options) {
  matrix::InputConstraints constraints = models::get_input_constraints(options);
  constraints.allows_all_zero = true;
  return constraints;
}

template <class T>
Projection<T> project_samples(const Factorization<T>& model, const preprocess::PreprocessedData<T>& data,
                              const std::vector<Index>& observed_features, Observer& observer,
                              const std::function<void(const Projection<T>&)>& postprocess_projection) {
  models::TransformContext<T> context{model, data, observed_features, observer,
                                      model.w(observed_features, Eigen::indexing::all).transpose()};
  CheckpointScope checkpoint_scope(observer, "projection");
  checkpoint_scope.register_partitioned("H", context.h).register_partitioned("embedding", context.embedding);
  checkpoint_scope.register_partitioned("clusters", context.clusters)
      .register_replicated("error", context.relative_error);

  if (data.x.get_sample_count() == 0) context.h = context.embedding = Matrix<T>(context.wt.rows(), 0);
  if (context.embedding.rows() == 0) {
    observer.start_phase("coefficients");
    models::find_model(model.options.model).template get_functions<T>().transform_samples(context);
  }
  if (model.clustered_by && context.clusters.rows() == 0) context.clusters = assign_clusters(context);
  Projection<T> projection = build_projection(context);
  if (postprocess_projection) postprocess_projection(projection);
  return projection;
}

#define ISPNMF_INSTANTIATE(T)                                                                             \
  template Projection<T> project_samples(const Factorization<T>&, const preprocess::PreprocessedData<T>&, \
                                         const std::vector<Index>&, Observer&,                            \
                                         const std::function<void(const Projection<T>&)>&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::analysis
