#pragma once

#include <string>
#include <vector>

#include "preprocess/preprocessed_data.hpp"
#include "preprocess/preprocessing_options.hpp"

namespace ispnmf::preprocess {

/// Applies the enabled steps to valid `samples`, then scales them. If `options` is weighted, `weights` has
/// one value per stored entry. If the alignment moves a feature and `aligned_fingerprint` is not null, it
/// receives the fingerprint of the aligned samples. Collective.
template <class T>
PreprocessedData<T> preprocess_samples(const parallel::Communicator& comm, matrix::ColumnBlock<T> samples,
                                       const PreprocessingOptions& options, std::vector<T> weights = {},
                                       std::string* aligned_fingerprint = nullptr);

/// Returns an upper bound on the number of features that the enabled steps leave.
Index bound_feature_count(const PreprocessingOptions& options, Index input_feature_count);

/// Returns an upper bound on the number of samples that the filters leave, given their stored `entry_count`.
Index bound_sample_count(const PreprocessingOptions& options, Index sample_count, Index entry_count);

/// Returns true if every enabled step and the model can accept an input with negative entries. Throws
/// InputError if a step produces negative entries that a later step or the model does not accept.
bool accepts_negative_input(const PreprocessingOptions& options);

/// Throws InputError if an array required by an enabled step is not in `options.stored_parameters`.
void validate_stored_parameters(const PreprocessingOptions& options);

}  // namespace ispnmf::preprocess
