#pragma once

#include <optional>

namespace ispnmf::cli {

/// Returns the seconds until the enclosing Slurm job ends, if there is one with a time limit.
std::optional<double> get_slurm_seconds_remaining();

}  // namespace ispnmf::cli
