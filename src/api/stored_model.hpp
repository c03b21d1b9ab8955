#pragma once

#include "api/command.hpp"
#include "workflow/tasks/model_task.hpp"

namespace ispnmf::api {

/// Throws InputError unless `root` describes a finished result of `fit` or `rank`. `name` is for the message.
void validate_model_kind(const std::string& name, const Attributes& root);

/// Returns the model in `result`. An error message starts with `path`. Collective.
template <class T>
Factorization<T> decode_model(const parallel::Communicator& comm, const ResultData& result,
                              const std::string& path);

/// The model of a request, before it is decoded.
struct StoredModel {
  ResultData result;
  workflow::ModelMetadata metadata;
};

/// Returns the request's model in memory, or else reads the file in its operand `model`, with the feature
/// names and the list `list_name`. If `list_name` is empty, the file may be a table of components.
/// Collective.
StoredModel load_stored_model(const CommandContext& context, const std::string& list_name);

/// Calls `function(Factorization<T>, ModelMetadata)` with the request's model in its stored precision.
/// Collective.
template <class Function>
CommandResult visit_model(const CommandContext& context, const std::string& list_name,
                          const Function& function) {
  StoredModel stored_model = load_stored_model(context, list_name);
  return dispatch_precision(stored_model.result.attributes["options"], [&]<class T> {
    Factorization<T> model =
        decode_model<T>(context.call.get_comm(), stored_model.result, stored_model.metadata.path);
    stored_model.result.arrays.clear();
    return function(std::move(model), std::move(stored_model.metadata));
  });
}

/// Returns the request's input. Empty table cells are read as NaN if `options` accepts missing entries. The
/// input options of `model`, a fitted model, are the defaults of those that select the matrix and the
/// batches, and its tokenization applies to documents.
JobInput get_input_for_model(const CommandContext& context, const FitOptions& options,
                             const workflow::ModelMetadata& model = {});

}  // namespace ispnmf::api
