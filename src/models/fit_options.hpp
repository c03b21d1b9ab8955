#pragma once

#include <string>

#include "core/option_table.hpp"
#include "ispnmf/options.hpp"

namespace ispnmf::models {

inline constexpr Index kMaxRank = 4096;

/// The upper bound on the weight of a term of the objective.
inline constexpr double kMaxTermWeight = 1e6;

/// Returns the options of `ispnmf fit`, including those of every model, penalty and preprocessing step.
const OptionTable<FitOptions>& get_fit_option_table();

/// Returns the options that constrain the factors. A model accepts only those that its traits list.
const std::vector<Option<FitOptions>>& get_constraint_options();

/// Returns the options that identify a job: all of `resolved_options` but the stopping criteria. For
/// Init::kGiven the caller adds "init".
Attributes encode_fit_identity(const FitOptions& resolved_options);

/// Parses the /options group of a result of `fit` or `rank`. The latter has no "rank", which is then 0.
FitOptions decode_fit_options(const Attributes& stored_options);

/// Returns the name of the loss with `key`, or its beta as a number.
std::string format_loss(double key);

/// Returns a description such as "plain NMF of rank 20 (loss kl, solver amu)".
std::string describe_fit(const FitOptions& options);

/// Returns a sentence on which parts of a fit with the resolved `options` use the batches.
std::string describe_batch_handling(const FitOptions& options);

}  // namespace ispnmf::models
