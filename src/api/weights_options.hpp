#pragma once

#include "api/command.hpp"
#include "workflow/tasks/entry_weights.hpp"

/// The options "weights" and "uncertainties" of `fit`, `rank`, `transform` and `classify`.
namespace ispnmf::api {

OptionGroup make_weights_group();

/// Returns the matrix that either option names: a file, or else a data set of the input `input_options`. The
/// result borrows `context`.
workflow::WeightsInput get_weights_input(const CommandContext& context, const FitOptions& options,
                                         const workflow::InputOptions& input_options);

}  // namespace ispnmf::api
