#pragma once

#include "ispnmf/subspace.hpp"

namespace ispnmf::test {

inline SubspaceOptions make_subspace_options(std::int64_t cluster_count,
                                             SubspaceMethod method = SubspaceMethod::kMfLdlrr) {
  SubspaceOptions options;
  options.clusters = cluster_count;
  options.method = method;
  return options;
}

}  // namespace ispnmf::test
