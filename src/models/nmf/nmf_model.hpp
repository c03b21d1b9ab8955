#pragma once

#include "models/model_table.hpp"

namespace ispnmf::models {

/// Plain NMF: X ~ W H with W >= 0 and H >= 0.
ModelEntry make_nmf_entry();

/// Semi-NMF: only H is non-negative.
ModelEntry make_semi_nmf_entry();

}  // namespace ispnmf::models
