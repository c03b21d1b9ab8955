#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "models/subspace/affinity.hpp"

namespace ispnmf::subspace {

/// The largest sample count for SSC, whose time and memory are quadratic in it.
inline constexpr Index kMaxSscSampleCount = 10000;

/// The output of a method, which checkpoints store.
template <class T>
struct MethodOutput {
  Affinity<T> affinity;
  Matrix<double> outlier_statistics;  ///< 1 x local sample count
  Index representation_rank = 0;
};

/// A value of --method.
template <class T>
struct MethodEntry {
  SubspaceMethod id;
  std::string_view name;

  /// Represents each sample by the other samples, and builds the affinity graph. Collective and resumable.
  void (*compute_affinity)(const matrix::DataMatrix<T>& x, const SubspaceOptions& options,
                           IterationState& iterations, Observer& observer, MethodOutput<T>& output);

  double default_lambda = 2;
  Index default_max_iter = 300;
  double default_tol = 1e-4;
  Index max_sample_count = std::numeric_limits<Index>::max();
  bool is_low_rank = false;  ///< true if the method works in a row space, and accepts the options for that
  bool is_iterative = true;
  bool uses_log_det = false;  ///< true if the rank term is the log-determinant and not the nuclear norm
};

template <class T = float>
std::span<const MethodEntry<T>> get_method_table();

/// Throws OptionError if `id` has no entry.
template <class T = float>
const MethodEntry<T>& find_method(SubspaceMethod id);

}  // namespace ispnmf::subspace
