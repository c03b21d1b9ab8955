// The exported functions that take option structs and return Eigen matrices.

#include "api/stored_model.hpp"
#include "ispnmf/fit.hpp"
#include "ispnmf/model_file.hpp"
#include "ispnmf/subspace.hpp"
#include "ispnmf/transform.hpp"
#include "models/fit_options.hpp"
#include "models/serialization.hpp"
#include "models/subspace/serialization.hpp"
#include "workflow/tasks/tasks.hpp"

namespace ispnmf::compiled {
namespace {

/// Runs `task` to its end. Throws InterruptedError if it stops early. Collective.
template <class T>
ResultData run_to_completion(api::Call& call, workflow::Task<T>& task, const InputMatrix& input,
                             const ExecutionOptions& execution) {
  call.configure_execution(execution);
  CommandResult result = call.run_task(task, {&input});
  if (result.status != JobStatus::kStopped) return std::move(result.data);
  const bool is_timeout =
      get_attribute<std::string>(result.data.attributes["/"], "stop_reason") == "time_limit";
  throw InterruptedError(std::string(is_timeout ? "stopped for the time limit" : "stopped on request") +
                         (result.output_path.empty() ? "" : ", with a checkpoint in " + result.output_path));
}

template <class T>
void validate_model(const parallel::Communicator& comm, const Factorization<T>& model) {
  parallel::check_same_value(comm, "model", model.w.size());
  if (model.w.size() == 0) throw InputError("the model has no factors");
}

}  // namespace

template <class T>
LibraryOwned<Factorization<T>> fit(ProcessGroup group, const InputMatrix& input, const FitOptions& options,
                                   const FitExtras<T>& extras, const ExecutionOptions& execution) {
  api::Call call(group);
  parallel::check_same_value(call.get_comm(), "rank", options.rank);
  parallel::check_same_value(call.get_comm(), "number of clusters", options.clusters);
  parallel::check_same_value(call.get_comm(), "max_iter", options.max_iter);
  parallel::check_same_value(call.get_comm(), "seed", static_cast<Index>(options.seed));
  parallel::check_same_bytes(call.get_comm(), "initial W",
                             {reinterpret_cast<const char*>(extras.w.data()), extras.w.size() * sizeof(T)});
  const ResultData result =
      run_to_completion(call, *workflow::make_fit_task<T>(options, {extras}), input, execution);
  return std::make_shared<const Factorization<T>>(
      api::decode_model<T>(call.get_comm(), result, execution.output));
}

template <class T>
LibraryOwned<SubspaceClustering<T>> cluster_subspaces(ProcessGroup group, const InputMatrix& input,
                                                      const SubspaceOptions& options,
                                                      const ExecutionOptions& execution) {
  api::Call call(group);
  parallel::check_same_value(call.get_comm(), "number of clusters", options.clusters);
  parallel::check_same_value(call.get_comm(), "seed", static_cast<Index>(options.seed));
  const ResultData result =
      run_to_completion(call, *workflow::make_subspace_task<T>(options), input, execution);
  return std::make_shared<const SubspaceClustering<T>>(subspace::decode_clustering<T>(result));
}

template <class T>
LibraryOwned<Projection<T>> transform(ProcessGroup group, const Factorization<T>& model,
                                      const InputMatrix& input, const ExecutionOptions& execution) {
  api::Call call(group);
  validate_model(call.get_comm(), model);
  const ResultData result =
      run_to_completion(call, *workflow::make_transform_task(model, {}, {}), input, execution);
  const auto projection = std::make_shared<Projection<T>>();
  load_array(result, "H", projection->h);
  load_array(result, "embedding", projection->embedding);
  load_array(result, "clusters", projection->clusters);
  projection->relative_error = get_attribute<double>(result.attributes.at("/"), "relative_error");
  return projection;
}

template <class T>
ResultData encode_factorization(ProcessGroup group, const Factorization<T>& model) {
  const parallel::Communicator comm = parallel::make_communicator(group);
  validate_model(comm, model);
  workflow::JobIdentity identity{"fit", {}, models::encode_fit_identity(model.options)};
  identity.options["precision"] = workflow::get_precision_name<T>();
  ResultData result = models::encode_model(model);
  identity.add_to_result("result", result);
  result.attributes["/"].insert(
      {{"samples", comm.reduce_sum(model.embedding.cols())}, {"features", model.w.rows()}});
  api::decode_model<T>(comm, result, "the model");  // rejects fields whose shapes disagree
  return result;
}

template <class T>
LibraryOwned<Factorization<T>> decode_factorization(ProcessGroup group, const ResultData& result) {
  api::validate_model_kind("the result",
                           result.attributes.contains("/") ? result.attributes.at("/") : Attributes());
  return std::make_shared<const Factorization<T>>(
      api::decode_model<T>(parallel::make_communicator(group), result, {}));
}

#define ISPNMF_INSTANTIATE(T)                                                                               \
  template LibraryOwned<Factorization<T>> fit(ProcessGroup, const InputMatrix&, const FitOptions&,          \
                                              const FitExtras<T>&, const ExecutionOptions&);                \
  template LibraryOwned<SubspaceClustering<T>> cluster_subspaces(                                           \
      ProcessGroup, const InputMatrix&, const SubspaceOptions&, const ExecutionOptions&);                   \
  template LibraryOwned<Projection<T>> transform(ProcessGroup, const Factorization<T>&, const InputMatrix&, \
                                                 const ExecutionOptions&);                                  \
  template ResultData encode_factorization(ProcessGroup, const Factorization<T>&);                          \
  template LibraryOwned<Factorization<T>> decode_factorization(ProcessGroup, const ResultData&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::compiled
