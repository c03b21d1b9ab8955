#pragma once

#include <span>

#include "kernels/view.hpp"

/// Double-precision kernels for Householder reflections and Givens rotations. Each runs on the calling
/// thread.
namespace ispnmf::kernels {

/// The rank-one matrix u v'. The vector `u` is padded.
struct OuterProduct {
  const double* u;
  const double* v;
};

/// Computes A -= first_update + second_update and then y = A'x, in one pass over the `column_range` of A. A
/// and x are padded.
void apply_rank2_update_and_multiply(View<double> a, Range column_range, OuterProduct first_update,
                                     OuterProduct second_update, const double* x, double* y);

/// A Givens rotation that replaces the columns a (at `column_index`) and b (at `column_index` + 1) by cos a +
/// sin b and cos b - sin a.
struct Rotation {
  Index column_index;
  double cos;
  double sin;
};

/// Applies `rotations` in order to the padded matrix `a`.
void apply_rotations(View<double> a, std::span<const Rotation> rotations);

}  // namespace ispnmf::kernels
