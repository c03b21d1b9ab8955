#pragma once

#include <string>

#include "ispnmf/result_data.hpp"

namespace ispnmf::models {

/// The length of one dimension of a stored array.
enum class Extent { kOne, kRank, kFeatures, kSamples, kClusters, kAny };

/// The name and the shape of an array in a result file.
struct ArraySpec {
  std::string name;
  Extent row_extent = Extent::kAny;
  Extent column_extent = Extent::kOne;

  Distribution get_distribution() const {
    return row_extent == Extent::kSamples ? Distribution::kPartitionedBySample : Distribution::kReplicated;
  }
};

// The arrays of particular models that have a field in Factorization.
inline ArraySpec get_mean_spec() {
  return {"model/mean", Extent::kFeatures};
}
inline ArraySpec get_products_spec() {
  return {"model/products", Extent::kSamples, Extent::kRank};
}

}  // namespace ispnmf::models
