#pragma once

#include "matrix/validation.hpp"
#include "models/block_shape.hpp"
#include "models/validation.hpp"
#include "parallel/memory.hpp"
#include "preprocess/pipeline.hpp"

/// Functions of the options and the shape of the data, which need no matrix entry.
namespace ispnmf::models {

/// Validates `options` against the shape of the data, and resolves every default and `auto`.
FitOptions resolve_options(FitOptions options, Index feature_count, Index sample_count,
                           bool is_weighted = false);

/// Returns the constraints on the input entries. `options` may be unresolved.
matrix::InputConstraints get_input_constraints(const FitOptions& options);

/// Returns the configuration of the preprocessing pipeline. `options` may be unresolved.
preprocess::PreprocessingOptions make_preprocessing_options(const FitOptions& options, bool is_weighted);

/// Returns the peak memory of a fit with resolved `options`, including the data.
parallel::MemoryRequirement estimate_memory(const FitOptions& options, const BlockShape& block,
                                            int thread_count);

/// Returns the `resolved` options, with the exact methods that a GPU can afford for the automatic choices in
/// `requested`.
FitOptions adapt_to_gpu(FitOptions resolved, const FitOptions& requested, Index sample_count);

}  // namespace ispnmf::models
