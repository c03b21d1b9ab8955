#include "analysis/classify.hpp"
#include "parallel/transfer.hpp"
#include "workflow/tasks/confusion.hpp"
#include "workflow/tasks/tasks.hpp"
#include "workflow/tasks/transform_task.hpp"

namespace ispnmf::workflow {
namespace {

template <class T>
class ClassifyTask final : public TransformTask<T> {
 public:
  ClassifyTask(const Factorization<T>& model, ModelMetadata metadata, WeightsInput weights,
               Index neighbour_count)
      : TransformTask<T>(model, std::move(metadata), std::move(weights)), neighbour_count_(neighbour_count) {}

  std::string get_command_name() const override { return "classify"; }

  JobRequirements plan_job(const JobContext& job, models::BlockShape local_shape) override {
    const List& labels = this->metadata_.annotations.labels;
    std::vector<std::int32_t> classes = encode_labels(labels);
    std::vector<Index> first_occurrences;  // class indices are assigned in order of first occurrence
    for (Index j = 0; j < std::ssize(classes); ++j) {
      if (classes[j] == std::ssize(first_occurrences)) first_occurrences.push_back(j);
    }
    if (!job.comm.reduce_any(!first_occurrences.empty()))
      throw InputError(this->metadata_.describe_model() + " has no labels; fit it with --labels");
    class_labels_ = select_items(labels, first_occurrences);
    job.comm.broadcast_value(classes);
    const Range local_range =
        job.comm.gather_partition(this->model_.embedding.cols()).get_block(job.comm.get_rank());
    training_classes_.assign_range(std::span(classes).subspan(local_range.first, local_range.count));
    return TransformTask<T>::plan_job(job, local_shape);
  }

  Attributes resolve_options(const JobContext& job, const preprocess::PreprocessedData<T>& data) override {
    Attributes identity = TransformTask<T>::resolve_options(job, data);
    identity["voters"] = neighbour_count_;
    return identity;
  }

 private:
  void score_projection(const JobContext& job, const preprocess::PreprocessedData<T>& data,
                        const Projection<T>& projection, Observer& observer, ResultData& result) override {
    const std::vector<std::int32_t> local_classes =
        data.expand_to_input_samples(analysis::classify_samples<T>(
            job.comm, this->model_.embedding, training_classes_,
            projection.embedding(Eigen::indexing::all, data.retained_indices), neighbour_count_, observer));
    const Buffer<std::int32_t> classes = parallel::gather_to_root<std::int32_t>(job.comm, local_classes);
    result.lists["predicted"] = select_items(class_labels_, {classes.begin(), classes.end()});
    add_confusion_matrix(job, class_labels_, result);
  }

  Index neighbour_count_;
  List class_labels_;                           // on process 0, by class index
  std::vector<std::int32_t> training_classes_;  // of the model's local samples; -1 if unknown
};

}  // namespace

template <class T>
std::unique_ptr<Task<T>> make_classify_task(const Factorization<T>& model, ModelMetadata metadata,
                                            WeightsInput weights, Index neighbour_count) {
  return std::make_unique<ClassifyTask<T>>(model, std::move(metadata), std::move(weights), neighbour_count);
}

template std::unique_ptr<Task<float>> make_classify_task(const Factorization<float>&, ModelMetadata,
                                                         WeightsInput, Index);
template std::unique_ptr<Task<double>> make_classify_task(const Factorization<double>&, ModelMetadata,
                                                          WeightsInput, Index);

}  // namespace ispnmf::workflow
