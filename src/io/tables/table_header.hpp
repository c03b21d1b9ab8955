#pragma once

#include "io/input.hpp"
#include "io/tables/table_sample.hpp"

namespace ispnmf::io {

/// The sampled rows, split at the header.
struct TableSections {
  const SampledRow* header = nullptr;
  SampledRows body;
  Index column_count = 0;
};

/// Finds the header in `rows`, and skips the titles above it. Throws an Error if the header is ambiguous.
TableSections find_table_sections(SampledRows rows, const InputOptions& options);

}  // namespace ispnmf::io
