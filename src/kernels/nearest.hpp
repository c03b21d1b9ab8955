#pragma once

#include "kernels/view.hpp"

namespace ispnmf::kernels {

/// For each row i of the padded matrix A, finds the minimum over j of A_ij + offset_j, or of offset_j -
/// |A_ij| if `ignores_sign` is set. Writes the minimum to column 0 of the padded `minima`, and the first j
/// that attains it to column 1. Runs on the calling thread.
void find_row_minima(View<const float> a, const float* offsets, bool ignores_sign, View<float> minima);
void find_row_minima(View<const double> a, const double* offsets, bool ignores_sign, View<double> minima);

}  // namespace ispnmf::kernels
