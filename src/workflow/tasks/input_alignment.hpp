#pragma once

#include "analysis/name_alignment.hpp"
#include "workflow/task.hpp"

namespace ispnmf::workflow {

enum class ItemKind { kSample, kFeature };

/// Returns the input's samples or features. Only process 0 has the names.
analysis::NamedAxis get_input_axis(const JobContext& job, ItemKind item_kind);

/// Returns the index in `reference_axis` of each sample or feature of the input, or -1, and reports a pairing
/// by position. Only process 0 needs the names of `reference_axis`. Collective.
std::vector<Index> align_input(const JobContext& job, ItemKind item_kind,
                               const analysis::NamedAxis& reference_axis, analysis::Coverage coverage);

}  // namespace ispnmf::workflow
