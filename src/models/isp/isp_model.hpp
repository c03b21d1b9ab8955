#pragma once

#include "models/model_table.hpp"

namespace ispnmf::models {

/// Structure-preserving NMF: minimizes loss / T + lambda KL(P || Q), where P is the neighbour distribution of
/// the samples and Q that of the embedding.
ModelEntry make_isp_entry();

}  // namespace ispnmf::models
