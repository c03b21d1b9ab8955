#pragma once

#include "core/option_table.hpp"
#include "ispnmf/options.hpp"
#include "optimize/pairwise/attraction.hpp"
#include "optimize/penalties/penalty.hpp"

namespace ispnmf::optimize::penalties {

/// The penalty tr(A L A') = sum over edges of weight |a_i - a_j|^2, with L = D - S on the neighbour graph.
/// The inequality L <= 2 D gives the bound.
template <class T>
double evaluate_laplacian(const PenaltyContext<T>& context, const Matrix<T>& a,
                          QuadraticSubproblem<T>& bound) {
  PointBlock<T> points{a.rows(), {}};
  points.load_points(a, Vector<T>::Zero(a.rows()));
  Attraction<T> attraction = compute_attraction<T>(context.x.get_comm(), context.x.get_sample_partition(),
                                                   *context.graph, {.uses_laplacian = true}, nullptr, points);
  const kernels::PointAccumulators<T> accumulators = points.get_host_sums(a.cols(), attraction.sums);
  const auto doubled_weight = static_cast<T>(2 * context.weight);
  bound.negative_gradient_part = -doubled_weight * matrix::map_to_eigen(accumulators.forces);
  bound.add_proximal_term(2 * doubled_weight * Vector<T>::Map(accumulators.kernel_sums, a.cols()), a);
  return context.weight * context.x.get_comm().reduce_sum(attraction.edge_sums.distance_sum);
}

inline std::vector<Option<FitOptions>> declare_laplacian_options() {
  return {bind_option(&FitOptions::graph_neighbours,
                      {"graph-neighbours", OptionType::kInteger, "K", {1, 3000}, "for --graph (default 5)"})};
}

inline void set_laplacian_defaults(FitOptions& options) {
  options.graph_neighbours = options.graph_neighbours.value_or(5);
}

}  // namespace ispnmf::optimize::penalties
