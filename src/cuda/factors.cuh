#pragma once

#include "cuda/runtime.cuh"

/// The operations on factors that the passes over X also use.
namespace ispnmf::cuda {

template <class T>
void update_hals(std::span<const double> gram, View<const T> b, const T* shift, int cycle_count, View<T> f);

template <class T>
void extrapolate_columns(backend::Extrapolation<T> extrapolation, View<T> f);

}  // namespace ispnmf::cuda
