#pragma once

#include <string>
#include <vector>

#include "ispnmf/options.hpp"

namespace ispnmf::models {

/// Throws InputError if a value is out of range, or if the tables of models, solvers and penalties do not
/// list a combination of options. No option is ever ignored.
void validate_fit_options(const FitOptions& options, bool is_weighted);

/// Throws OptionError if `options` needs sparse input and the input is dense.
void validate_input_layout(const FitOptions& options, bool is_sparse);

/// Returns the value of --solver, or its default for the loss and the weights.
std::string select_solver_name(const FitOptions& options, bool is_weighted);

/// Returns true if the model or a penalty needs the neighbour graph.
bool has_graph(const FitOptions& options);

/// Returns true if a penalty needs the class of each sample.
bool needs_labels(const FitOptions& options);

/// Returns the names of the penalties and constraints in `options`, and "missing" if that option is set.
std::vector<std::string> list_active_variants(const FitOptions& options);

/// Returns true if the model and the solver allow the fused HALS kernel and no variant is active.
bool can_use_fused_hals(const FitOptions& options);

/// Returns true if each batch gets its own offset of W. `options` must be resolved.
bool can_use_batch_bases(const FitOptions& options);

}  // namespace ispnmf::models
