#include "workflow/tasks/transform_task.hpp"

#include <format>

#include "models/fit_options.hpp"
#include "models/model_table.hpp"
#include "workflow/tasks/result_parts.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::workflow {

template <class T>
std::string TransformTask<T>::compute_model_fingerprint(const parallel::Communicator& comm) const {
  const Factorization<T>& model = this->model_;
  Matrix<double> observed_features(this->alignment_.observed_features.size(), 1);
  std::ranges::copy(this->alignment_.observed_features, observed_features.data());
  return join_values(
      std::array{get_attribute<std::string>(this->metadata_.root, "annotations_fingerprint"),
                 compute_replicated_fingerprint(comm, model.w), compute_fingerprint(comm, model.embedding),
                 compute_fingerprint(comm, model.clusters),
                 compute_replicated_fingerprint(comm, observed_features)},
      "-");
}

template <class T>
JobRequirements TransformTask<T>::plan_job(const JobContext& job, models::BlockShape local_shape) {
  const FitOptions& options = this->model_.options;
  local_shape.is_weighted = weights_input_.is_given();
  if (local_shape.is_weighted && !models::find_model(options.model).traits.accepts_weights)
    throw OptionError(weights_input_.get_option_name(), "requires a model of --model nmf");
  for (const char* option_name : {"weights", "uncertainties"}) {
    if (!local_shape.is_weighted && this->metadata_.options.contains(option_name))
      job.log_warning(std::format(
          "{0} was fitted with --{1}; without --{1}, all entries of the new samples have the same weight",
          this->metadata_.describe_model(), option_name));
  }
  JobRequirements requirements = ModelTask<T>::plan_job(job, local_shape);
  requirements.input_constraints.allows_negative |=
      accepts_negative_measurements(options, weights_input_.are_uncertainties);
  return requirements;
}

template <class T>
preprocess::PreprocessedData<T> TransformTask<T>::preprocess_input(const JobContext& job,
                                                                   matrix::ColumnBlock<T> local_block,
                                                                   std::string& input_fingerprint) {
  std::optional<std::vector<T>> weights;
  if (weights_input_.is_given()) weights = read_entry_weights(job, weights_input_, local_block, identity_);
  return this->apply_preprocessing(job, std::move(local_block), input_fingerprint, std::move(weights));
}

template <class T>
Attributes TransformTask<T>::resolve_options(const JobContext& job,
                                             const preprocess::PreprocessedData<T>& /*data*/) {
  const std::string& path = this->metadata_.path;
  job.log_info(std::format("The model{} is {}", path.empty() ? "" : " in " + path,
                           models::describe_fit(this->model_.options)));
  identity_["model"] = job.store != nullptr ? compute_model_fingerprint(job.comm) : "";
  return identity_;
}

template <class T>
void TransformTask<T>::compute_result(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                                      Observer& observer) {
  const Factorization<T>& model = this->model_;
  const ModelMetadata& metadata = this->metadata_;
  // The result's W, and therefore its features, are the model's.
  Attributes& root = result_.attributes["/"];
  root = {{"features", model.w.rows()},
          {"image_shape", get_attribute<std::vector<Index>>(metadata.root, "image_shape")},
          {"input_features", job.metadata.feature_count},
          {"shared_features", this->shared_feature_count_}};
  if (!metadata.path.empty())
    root["model_path"] = std::filesystem::absolute(metadata.path).lexically_normal().string();
  result_.lists["feature_names"] = metadata.annotations.feature_names;
  result_.lists["component_names"] = metadata.component_names;

  analysis::project_samples<T>(
      model, data, data.selection.observed_features, observer, [&](const Projection<T>& projection) {
        ResultData result = result_;
        result.attributes["/"].insert(
            {{"relative_error", projection.relative_error}, {"empty_samples", data.count_empty_samples()}});
        result.arrays = {{"W", make_array(Matrix<T>(model.w.transpose()))},
                         {"H", make_array(projection.h, Distribution::kPartitionedBySample)},
                         {"embedding", make_array(projection.embedding, Distribution::kPartitionedBySample)},
                         {"model/scales", make_array(model.scales)}};
        if (model.clustered_by)
          result.arrays["clusters"] = make_array(projection.clusters, Distribution::kPartitionedBySample);
        if (model.mean.size() > 0) result.arrays["model/mean"] = make_array(model.mean);
        if (data.x.get_feature_count() == model.w.rows())
          add_examples(job, data, select_example_indices(job.metadata.sample_count), result);
        score_projection(job, data, projection, observer, result);
        result_ = std::move(result);
      });
}

template <class T>
void TransformTask<T>::score_projection(const JobContext& job,
                                        const preprocess::PreprocessedData<T>& /*data*/,
                                        const Projection<T>& /*projection*/, Observer& /*observer*/,
                                        ResultData& result) {
  add_cluster_scores(job, result);
}

template <class T>
std::unique_ptr<Task<T>> make_transform_task(const Factorization<T>& model, ModelMetadata metadata,
                                             WeightsInput weights) {
  return std::make_unique<TransformTask<T>>(model, std::move(metadata), std::move(weights));
}

template class TransformTask<float>;
template class TransformTask<double>;
template std::unique_ptr<Task<float>> make_transform_task(const Factorization<float>&, ModelMetadata,
                                                          WeightsInput);
template std::unique_ptr<Task<double>> make_transform_task(const Factorization<double>&, ModelMetadata,
                                                           WeightsInput);

}  // namespace ispnmf::workflow
