#pragma once

#include "ispnmf/subspace.hpp"
#include "matrix/validation.hpp"
#include "models/block_shape.hpp"
#include "parallel/memory.hpp"
#include "preprocess/pipeline.hpp"

/// Functions of the options and the shape of the data, which need no matrix entry.
namespace ispnmf::subspace {

/// Resolves every default in `options`. Throws InputError for invalid options.
SubspaceOptions resolve_options(SubspaceOptions options, Index feature_count, Index sample_count);

/// Returns K (D + 1), the rank allotted to K subspaces of dimension D. `options` must be resolved.
Index compute_expected_rank(const SubspaceOptions& options);

matrix::InputConstraints get_input_constraints(const SubspaceOptions& options);
preprocess::PreprocessingOptions make_preprocessing_options(const SubspaceOptions& options);

parallel::MemoryRequirement estimate_memory(const SubspaceOptions& options, const models::BlockShape& shape,
                                            int thread_count);

}  // namespace ispnmf::subspace
