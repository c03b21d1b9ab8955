#pragma once

#include "models/model_table.hpp"

namespace ispnmf::models {

/// The truncated singular value decomposition.
ModelEntry make_svd_entry();

/// The truncated singular value decomposition of the centred samples.
ModelEntry make_pca_entry();

}  // namespace ispnmf::models
