#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <tuple>

#include "core/option_table.hpp"
#include "models/array_spec.hpp"
#include "models/factor_model.hpp"
#include "models/memory_estimate.hpp"

namespace ispnmf::models {

/// The data and the options that a model accepts. Every default is the most restrictive value, and
/// `validate_fit_options` rejects whatever is not listed.
struct ModelTraits {
  std::vector<std::string_view> losses = {"frobenius"};
  std::vector<std::string_view> solvers = {};  ///< empty if the model does not accept --solver
  std::vector<std::string_view> penalties = {};
  std::vector<std::string_view> constraints = {};  ///< names from `get_constraint_options`
  bool accepts_negative_data = false;
  bool accepts_weights = false;         ///< also covers missing entries
  bool accepts_initialization = false;  ///< true if the model accepts --init
  bool accepts_fused_hals = false;      ///< true if the fused kernel may run when no variant is active
  bool accepts_batch_bases = false;     ///< true if that kernel may have an offset of W for each batch
  bool supports_rank_selection = false;

  bool needs_graph = false;
  bool has_signed_basis = false;      ///< true if W may have negative entries
  bool has_scaled_embedding = false;  ///< true if the objective determines the scales of the embedding's rows
  bool keeps_empty_samples = false;   ///< true if an all-zero sample is fitted like any other sample
};

struct ModelDefaults {
  Normalize normalize = Normalize::kNone;
  double tol = 5e-5;
  Clusterer clusterer = Clusterer::kKmeans;
};

/// The entry points of a model in one precision.
template <class T>
struct ModelFunctions {
  std::unique_ptr<FactorModel<T>> (*create_model)(const FitContext<T>& context);
  void (*transform_samples)(TransformContext<T>& context);
};

using ModelImplementation = std::tuple<ModelFunctions<float>, ModelFunctions<double>>;

/// Returns the entry points of ModelClass<float> and ModelClass<double>.
template <template <class> class ModelClass>
ModelImplementation bind_model_class() {
  const auto bind_functions = []<class T>(T) {
    return ModelFunctions<T>{[](const FitContext<T>& context) -> std::unique_ptr<FactorModel<T>> {
                               return std::make_unique<ModelClass<T>>(context);
                             },
                             ModelClass<T>::transform_samples};
  };
  return {bind_functions(float{}), bind_functions(double{})};
}

/// A value of --model.
struct ModelEntry {
  Model id;
  std::string_view name;
  std::string_view title;  ///< completes the sentence "Fitting ... of rank 20"
  ModelImplementation implementation;
  ModelTraits traits = {};
  ModelDefaults defaults = {};

  std::string option_group_title = "Model";      ///< the group of `options` in the help
  std::vector<Option<FitOptions>> options = {};  ///< other models reject them, unless they declare them too

  /// Throws InputError for a combination of options that the traits cannot express. May be null.
  void (*validate_options)(const FitOptions& options) = nullptr;

  /// Sets the defaults of the model's options. May be null.
  void (*set_defaults)(FitOptions& options, Index sample_count) = nullptr;

  /// Returns the resolved values of the model's options, for the console. May be null.
  std::string (*describe_options)(const FitOptions& options) = nullptr;

  parallel::MemoryRequirement (*estimate_memory)(const FitOptions& options, const BlockShape& block,
                                                 int thread_count) = estimate_factorization_memory;

  /// The arrays that `add_model_arrays` adds. A stored model must contain all of them.
  std::vector<ArraySpec> arrays = {};

  template <class T>
  const ModelFunctions<T>& get_functions() const {
    return std::get<ModelFunctions<T>>(implementation);
  }
};

std::span<const ModelEntry> get_model_table();

/// Throws OptionError if `id` has no entry.
const ModelEntry& find_model(Model id);

}  // namespace ispnmf::models
