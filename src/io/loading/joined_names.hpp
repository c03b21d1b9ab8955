#pragma once

#include "analysis/name_alignment.hpp"
#include "io/input.hpp"

/// The names of several joined inputs, and of their features and samples. Nothing here communicates.
namespace ispnmf::io {

/// Returns the part of each of the distinct `paths` that distinguishes it: without the leading and trailing
/// components and the extension that all share. a/outs/x.h5 and b/outs/x.h5 are named a and b.
std::vector<std::string> make_input_names(const std::vector<std::filesystem::path>& paths);

struct JoinedFeatures {
  std::vector<std::string> names;  ///< empty if no input has names
  Index feature_count = 0;
  std::vector<std::vector<Index>> target_indices;  ///< for each input and feature, its joined index or -1
  std::vector<std::string> position_notices;
};

/// Joins `axes`, the features of each input, in the order of the first that has names. Throws an InputError
/// if no feature is in all of them.
JoinedFeatures join_features(std::vector<analysis::NamedAxis> axes, workflow::FeatureJoin feature_join);

/// Returns the sample names of `axis` as NAME-`input_name`, where NAME is the index if it has none.
std::vector<std::string> qualify_sample_names(const analysis::NamedAxis& axis, const std::string& input_name);

/// Concatenates the sample names of `axes`, whose owners are the input names. If two inputs share a name, or
/// only some have names, all are qualified.
std::vector<std::string> join_sample_names(const std::vector<analysis::NamedAxis>& axes);

}  // namespace ispnmf::io
