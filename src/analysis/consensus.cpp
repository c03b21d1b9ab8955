#include "analysis/consensus.hpp"

#include "cluster/silhouette.hpp"
#include "core/grouping.hpp"
#include "core/median.hpp"
#include "matrix/products.hpp"

namespace ispnmf::analysis {
namespace {

/// Returns the index of the medoid fit, whose components have the highest cosines with those of the other
/// fits.
Index find_medoid_fit(const Matrix<double>& cosines, Index rank) {
  Vector<double> similarities = Vector<double>::Zero(cosines.cols() / rank);
  for (Index a = 0; a < similarities.size(); ++a) {
    for (Index b = 0; b < similarities.size(); ++b)
      similarities[a] += cosines.block(b * rank, a * rank, rank, rank).colwise().maxCoeff().sum();
  }
  Index medoid_index = 0;
  // The tolerance makes tie-breaking independent of rounding.
  while (similarities[medoid_index] < similarities.maxCoeff() * (1 - 1e-6)) ++medoid_index;
  return medoid_index;
}

/// Matches columns to rows greedily, in descending order of cosine, and appends each column's row to
/// `matched_rows`.
void match_components_greedily(const Matrix<double>& cosines, std::vector<std::int32_t>& matched_rows) {
  const Index rank = cosines.rows();
  std::vector<Index> pair_indices = make_indices(cosines.size());
  std::ranges::stable_sort(pair_indices, std::greater(),
                           [&](Index pair_index) { return cosines(pair_index); });
  matched_rows.insert(matched_rows.end(), rank, -1);
  const auto current_matches = matched_rows.end() - rank;
  std::vector<bool> is_row_matched(rank);
  for (const Index pair_index : pair_indices) {
    if (is_row_matched[pair_index % rank] || current_matches[pair_index / rank] >= 0) continue;
    is_row_matched[pair_index % rank] = true;
    current_matches[pair_index / rank] = static_cast<std::int32_t>(pair_index % rank);
  }
}

}  // namespace

template <class T>
Consensus<T> compute_consensus(const Matrix<T>& bases, Index rank) {
  const Index fit_count = bases.cols() / rank;
  const Matrix<double> cosines = matrix::compute_gram<T>(kernels::View<const T>(bases).get_transpose());
  const Index medoid_fit_index = find_medoid_fit(cosines, rank);
  std::vector<std::int32_t> group_indices;
  for (Index fit_index = 0; fit_index < fit_count; ++fit_index)
    match_components_greedily(cosines.block(medoid_fit_index * rank, fit_index * rank, rank, rank),
                              group_indices);

  const cluster::GroupSummary component_distances{(1 - cosines.array()).max(0).cast<float>(),
                                                  Vector<double>::Ones(bases.cols())};
  Consensus<T> consensus{
      Matrix<T>(bases.rows(), rank),
      fit_count > 1 ? cluster::Silhouette(component_distances, group_indices).compute_score() : std::nan("")};
  const Grouping group_members(group_indices, rank);
  std::vector<T> entry_values(fit_count);
  for (Index k = 0; k < rank; ++k) {
    for (Index feature_index = 0; feature_index < bases.rows(); ++feature_index) {
      std::ranges::transform(group_members[k], entry_values.begin(),
                             [&](Index column_index) { return bases(feature_index, column_index); });
      consensus.w(feature_index, k) = compute_median(entry_values);
    }
    // If the components have disjoint supports, the median is zero; use the component of the medoid fit.
    if ((consensus.w.col(k).array() == 0).all())
      consensus.w.col(k) = bases.col(group_members[k][medoid_fit_index]);
    consensus.w.col(k).stableNormalize();
  }
  return consensus;
}

template Consensus<float> compute_consensus(const Matrix<float>&, Index);
template Consensus<double> compute_consensus(const Matrix<double>&, Index);

}  // namespace ispnmf::analysis
