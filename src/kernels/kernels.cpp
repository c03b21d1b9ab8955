// Compiles the kernels for each instruction set, and dispatches among them at run time.

#include "kernels/kernels.hpp"

#include <format>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"
#include "kernels/nearest.hpp"
#include "kernels/orthogonal.hpp"

// Register tiles are arrays of vectors, which the sizeless vectors of SVE and RVV cannot form.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define ISPNMF_UNROLLED _Pragma("GCC unroll 24")

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ispnmf::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#include "kernels/tile-inl.hpp"

#include "kernels/copy-inl.hpp"
#include "kernels/multiply-inl.hpp"

#include "kernels/attraction-inl.hpp"
#include "kernels/coordinate_descent-inl.hpp"
#include "kernels/divergence-inl.hpp"
#include "kernels/nearest-inl.hpp"
#include "kernels/orthogonal-inl.hpp"
#include "kernels/repulsion-inl.hpp"
#include "kernels/sparse-inl.hpp"

template <class T>
constexpr KernelTable<T> kKernelTable{&copy_matrix<T>,
                                      &multiply_dense<T>,
                                      &multiply_sparse<T>,
                                      &add_sparse_transposed_product<T>,
                                      &run_coordinate_descent<T>,
                                      &accumulate_repulsion<T>,
                                      &accumulate_attraction<T>,
                                      &evaluate_sparse_model<T>,
                                      &compute_gradient_parts<T>,
                                      &accumulate_loss<T>,
                                      &apply_multiplicative_update<T>,
                                      &run_peak_benchmark<T>};

const KernelTable<float>* get_float_table() {
  return &kKernelTable<float>;
}

const KernelTable<double>* get_double_table() {
  return &kKernelTable<double>;
}

std::int64_t get_compiled_target() {
  return HWY_TARGET;
}

}  // namespace ispnmf::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ispnmf::kernels {
namespace {

HWY_EXPORT(get_float_table);
HWY_EXPORT(get_double_table);
HWY_EXPORT(get_compiled_target);
HWY_EXPORT(apply_rank2_update_and_multiply);
HWY_EXPORT(apply_rotations);
HWY_EXPORT(find_float_row_minima);
HWY_EXPORT(find_double_row_minima);

std::string get_target_name(std::int64_t target) {
  std::string name = hwy::TargetName(target);
  for (char& character : name) character = static_cast<char>(std::tolower(character));
  return name.starts_with("avx3") ? "avx512" + name.substr(4) : name;
}

const std::vector<std::int64_t>& get_supported_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

template <>
const KernelTable<float>& get_active_kernels() {
  return *HWY_DYNAMIC_DISPATCH(get_float_table)();
}

template <>
const KernelTable<double>& get_active_kernels() {
  return *HWY_DYNAMIC_DISPATCH(get_double_table)();
}

void apply_rank2_update_and_multiply(View<double> a, Range column_range, OuterProduct first_update,
                                     OuterProduct second_update, const double* x, double* y) {
  HWY_DYNAMIC_DISPATCH(apply_rank2_update_and_multiply)(a, column_range, first_update, second_update, x, y);
}

void apply_rotations(View<double> a, std::span<const Rotation> rotations) {
  HWY_DYNAMIC_DISPATCH(apply_rotations)(a, rotations);
}

void find_row_minima(View<const float> a, const float* offsets, bool ignores_sign, View<float> minima) {
  HWY_DYNAMIC_DISPATCH(find_float_row_minima)(a, offsets, ignores_sign, minima);
}

void find_row_minima(View<const double> a, const double* offsets, bool ignores_sign, View<double> minima) {
  HWY_DYNAMIC_DISPATCH(find_double_row_minima)(a, offsets, ignores_sign, minima);
}

std::vector<std::string> list_instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : get_supported_targets()) names.push_back(get_target_name(target));
  return names;
}

std::string get_active_instruction_set() {
  return get_target_name(HWY_DYNAMIC_DISPATCH(get_compiled_target)());
}

void select_instruction_set(const std::string& name) {
  const std::vector<std::string> names = list_instruction_sets();
  const auto match_iterator = name == "auto" ? names.begin() : std::find(names.begin(), names.end(), name);
  if (match_iterator == names.end()) {
    throw InputError(std::format("--simd {} is not supported by this CPU; expected auto, {}", name,
                                 join_values(names, ", ")));
  }
  hwy::GetChosenTarget().Update(get_supported_targets()[match_iterator - names.begin()]);
}

}  // namespace ispnmf::kernels
#endif
