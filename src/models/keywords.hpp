#pragma once

#include "core/option_table.hpp"
#include "ispnmf/format.hpp"
#include "ispnmf/result.hpp"

namespace ispnmf::models {

// The spellings of enumerations in options and in result files.
inline const Keywords<Normalize> kNormalizeKeywords{{"none", Normalize::kNone}, {"l2", Normalize::kL2}};
inline const Keywords<Pairs> kPairsKeywords{
    {"auto", Pairs::kAuto}, {"exact", Pairs::kExact}, {"sampled", Pairs::kSampled}};
inline const Keywords<NeighbourSearch> kNeighbourSearchKeywords{
    {"auto", NeighbourSearch::kAuto},
    {"exact", NeighbourSearch::kExact},
    {"approximate", NeighbourSearch::kApproximate}};
inline const Keywords<Clusterer> kClustererKeywords{{"auto", Clusterer::kAuto},
                                                    {"kmeans", Clusterer::kKmeans},
                                                    {"linkage", Clusterer::kLinkage},
                                                    {"ncut", Clusterer::kNcut},
                                                    {"strongest", Clusterer::kStrongest}};
inline const Keywords<StopReason> kStopReasonKeywords{{"converged", StopReason::kConverged},
                                                      {"max_iter", StopReason::kMaxIter}};

}  // namespace ispnmf::models
