#pragma once

#include <array>
#include <string>

#include "ispnmf/result_data.hpp"
#include "models/serialization.hpp"

/// Properties of the data sets of a result file that are not stored in the file.
namespace ispnmf::workflow {

/// The data sets that are lists of names or labels.
inline constexpr std::array kListNames{"sample_names", "feature_names",   "labels", "predicted",
                                       "classes",      "component_names", "batches"};

inline Distribution get_array_distribution(const std::string& name) {
  const bool is_per_sample =
      name == "outlier_score" || (name.starts_with("consensus/") && name.ends_with("/clusters"));
  return models::get_model_array_distribution(name).value_or(
      is_per_sample ? Distribution::kPartitionedBySample : Distribution::kReplicated);
}

}  // namespace ispnmf::workflow
