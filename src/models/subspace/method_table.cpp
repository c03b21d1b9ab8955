#include "models/subspace/method_table.hpp"

#include <algorithm>
#include <format>

#include "models/subspace/outliers.hpp"
#include "models/subspace/ssc.hpp"

namespace ispnmf::subspace {
namespace {

template <class T>
void compute_low_rank_affinity(const matrix::DataMatrix<T>& x, const SubspaceOptions& options,
                               IterationState& iterations, Observer& observer, MethodOutput<T>& output) {
  Matrix<T> directions;
  CheckpointScope checkpoint_scope(observer, "affinity");
  if (!checkpoint_scope.register_partitioned("directions", directions).is_restored()) {
    const Representation<T> representation =
        compute_low_rank_representation(x, options, iterations, observer);
    directions = compute_directions(representation);
    output.outlier_statistics = compute_outlier_statistics(representation);
    output.representation_rank = representation.s.size();
  }
  observer.start_phase("neighbours");
  output.affinity = build_direction_affinity(x.get_comm(), directions, options, observer);
}

template <class T>
void compute_sparse_affinity(const matrix::DataMatrix<T>& x, const SubspaceOptions& options,
                             IterationState& iterations, Observer& observer, MethodOutput<T>& output) {
  SparseRepresentation<T> representation = compute_sparse_representation(x, options, iterations, observer);
  output.outlier_statistics = std::move(representation.errors);
  output.affinity = build_coefficient_affinity(x.get_comm(), representation.coefficients);
}

}  // namespace

template <class T>
std::span<const MethodEntry<T>> get_method_table() {
  static const std::vector<MethodEntry<T>> table{
      {.id = SubspaceMethod::kMfLdlrr,
       .name = "mf-ldlrr",
       .compute_affinity = compute_low_rank_affinity<T>,
       .is_low_rank = true,
       .uses_log_det = true},
      {.id = SubspaceMethod::kLrr,
       .name = "lrr",
       .compute_affinity = compute_low_rank_affinity<T>,
       .is_low_rank = true},
      {.id = SubspaceMethod::kLrsc,
       .name = "lrsc",
       .compute_affinity = compute_low_rank_affinity<T>,
       .default_lambda = 15.625,
       .is_low_rank = true,
       .is_iterative = false},
      {.id = SubspaceMethod::kSsc,
       .name = "ssc",
       .compute_affinity = compute_sparse_affinity<T>,
       .default_lambda = 20,
       .default_max_iter = 150,
       .default_tol = 2e-4,
       .max_sample_count = kMaxSscSampleCount},
  };
  return table;
}

template <class T>
const MethodEntry<T>& find_method(SubspaceMethod id) {
  const std::span<const MethodEntry<T>> table = get_method_table<T>();
  const auto entry = std::ranges::find(table, id, &MethodEntry<T>::id);
  if (entry != table.end()) return *entry;
  throw OptionError(
      "method", std::format("has the value {}, which is not in the method table", std::to_underlying(id)));
}

template std::span<const MethodEntry<float>> get_method_table();
template const MethodEntry<float>& find_method(SubspaceMethod);
template const MethodEntry<double>& find_method(SubspaceMethod);

}  // namespace ispnmf::subspace
