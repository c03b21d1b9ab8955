#include "workflow/tasks/model_task.hpp"

#include <format>

#include "core/grouping.hpp"
#include "parallel/threads.hpp"
#include "workflow/tasks/entry_weights.hpp"
#include "workflow/tasks/input_alignment.hpp"

#include "workflow/preprocess_input.hpp"

namespace ispnmf::workflow {
namespace {

/// Returns the index in the model of each input feature, or -1. Collective.
std::vector<Index> match_features(const JobContext& job, const ModelMetadata& model,
                                  const List& model_feature_names, Index model_feature_count) {
  const std::vector<Index>& image_shape = job.metadata.image_shape;
  const auto model_image_shape = get_attribute<std::vector<Index>>(model.root, "image_shape");
  const bool are_both_named = job.comm.reduce_any(count_items(model_feature_names) > 0 &&
                                                  count_items(job.annotations.feature_names) > 0);
  if (!are_both_named && !image_shape.empty() && !model_image_shape.empty() &&
      image_shape != model_image_shape) {
    throw InputError(std::format("{} does not match {}: its images are {} and the model's are {}",
                                 get_input_axis(job, ItemKind::kFeature).owner, model.describe_model(),
                                 join_values(image_shape, " x "), join_values(model_image_shape, " x ")));
  }
  return align_input(job, ItemKind::kFeature,
                     {model.describe_model(), format_list(model_feature_names), model_feature_count},
                     analysis::Coverage::kAny);
}

}  // namespace

template <class T>
Index ModelTask<T>::count_input_features() const {
  const auto group = model_.model_data.attributes.find("model");
  if (group == model_.model_data.attributes.end()) return model_.w.rows();
  return get_attribute<Index>(group->second, preprocess::kInputFeatureCountName, model_.w.rows());
}

template <class T>
List ModelTask<T>::get_input_feature_names() const {
  if (!model_.model_data.arrays.contains(preprocess::kFeatureIndicesName))
    return metadata_.annotations.feature_names;
  const auto names = model_.model_data.lists.find(preprocess::kInputFeatureNamesName);
  return names != model_.model_data.lists.end() ? names->second : List();
}

template <class T>
void ModelTask<T>::report_feature_overlap(const JobContext& job) const {
  const Index model_feature_count = count_input_features();
  const std::string overlap = std::format(
      "{} of its {} features are among the model's {}, by name", format_count(shared_feature_count_),
      format_count(job.metadata.feature_count), format_count(model_feature_count));
  // A document normally has few of the model's words, but few observed features underdetermine the
  // coefficients.
  const bool is_unreliable =
      treats_absent_as_zero_
          ? 2 * shared_feature_count_ < std::min(job.metadata.feature_count, model_feature_count)
          : 2 * shared_feature_count_ < model_feature_count || shared_feature_count_ < model_.w.cols();
  if (is_unreliable && shared_feature_count_ < model_feature_count) {
    job.log_warning(std::format("{}: only {}, so the coefficients are unreliable",
                                get_input_axis(job, ItemKind::kFeature).owner, overlap));
  } else {
    job.log_info("  " + overlap);
  }
}

template <class T>
JobRequirements ModelTask<T>::plan_job(const JobContext& job, models::BlockShape local_shape) {
  const Index model_feature_count = count_input_features();
  model_sample_count_ = job.comm.reduce_sum(model_.embedding.cols());
  std::vector<Index> model_indices =
      match_features(job, metadata_, get_input_feature_names(), model_feature_count);
  treats_absent_as_zero_ |= metadata_.annotations.text_model || job.annotations.text_model;

  std::vector<Index> shared_features = model_indices;
  std::erase(shared_features, -1);
  std::ranges::sort(shared_features);
  shared_feature_count_ = std::ssize(shared_features);
  if (model_indices != make_indices(model_feature_count)) {
    report_feature_overlap(job);
    local_shape.stored_entry_count *= 2;  // the alignment copies the block
  }
  alignment_.observed_features = treats_absent_as_zero_ ? make_indices(model_feature_count) : shared_features;
  for (Index& index : model_indices) {
    if (index >= 0)
      index = std::ranges::lower_bound(alignment_.observed_features, index) -
              alignment_.observed_features.begin();
  }
  alignment_.target_indices = std::move(model_indices);

  local_shape.feature_count = model_.w.rows();
  local_shape.local_sample_count += model_.embedding.cols();
  matrix::InputConstraints constraints = analysis::get_input_constraints(model_.options);
  constraints.allows_negative |=
      accepts_negative_measurements(model_.options, metadata_.options.contains("uncertainties"));
  return {models::estimate_memory(model_.options, local_shape, parallel::get_thread_count()), constraints,
          model_.options.preprocess};
}

template <class T>
preprocess::PreprocessedData<T> ModelTask<T>::preprocess_input(const JobContext& job,
                                                               matrix::ColumnBlock<T> local_block,
                                                               std::string& input_fingerprint) {
  return apply_preprocessing(job, std::move(local_block), input_fingerprint, std::nullopt);
}

template <class T>
preprocess::PreprocessedData<T> ModelTask<T>::apply_preprocessing(
    const JobContext& job, matrix::ColumnBlock<T> local_block, std::string& input_fingerprint,
    std::optional<std::vector<T>> weights) const {
  const bool is_weighted = weights.has_value();
  preprocess::PreprocessedData<T> data = preprocess_job_input(
      job, std::move(local_block), analysis::make_preprocessing_options(model_, alignment_, is_weighted),
      std::move(weights).value_or(std::vector<T>()), &input_fingerprint);
  models::validate_input_layout(model_.options, data.x.get_local_block().is_sparse);
  return data;
}

template class ModelTask<float>;
template class ModelTask<double>;

}  // namespace ispnmf::workflow
