#pragma once

#include <string>

#include "core/option_table.hpp"
#include "ispnmf/subspace.hpp"

namespace ispnmf::subspace {

/// Returns the options of `ispnmf subspace`.
const OptionTable<SubspaceOptions>& get_subspace_option_table();

/// Returns the options that only the low-rank methods accept.
const std::vector<Option<SubspaceOptions>>& get_low_rank_options();

/// Returns the options that identify a job: all of `resolved_options` but the stopping criteria.
Attributes encode_subspace_identity(const SubspaceOptions& resolved_options);

std::string get_method_name(SubspaceMethod method);

/// Returns false if `method` has a closed-form solution, which the stopping criteria do not affect.
bool is_iterative(SubspaceMethod method);

}  // namespace ispnmf::subspace
