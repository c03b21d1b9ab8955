#include "cluster/scores.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "core/index.hpp"

namespace ispnmf::cluster {
namespace {

/// The nonzero cells of a contingency table, as (column, count) pairs for each row.
using SparseRows = std::vector<std::vector<std::pair<Index, double>>>;

/// Finds the maximum-weight matching of `rows` to `column_count` >= rows.size() columns by the Hungarian
/// method, which adds one row at a time along a shortest augmenting path. Returns the row matched to each
/// column, or -1. O(rows^2 columns) in the worst case.
std::vector<Index> find_max_weight_matching(const SparseRows& rows, Index column_count) {
  const Index dummy_column_index = column_count;  // the row being added is initially matched to this column
  std::vector<double> row_potentials(rows.size());
  std::vector<double> column_potentials(column_count + 1);
  std::vector<Index> matched_rows(column_count + 1, -1);
  std::vector<double> edge_weights(column_count);
  for (Index row = 0; row < std::ssize(rows); ++row) {
    std::vector<double> slack(column_count, HUGE_VAL);
    std::vector<Index> predecessors(column_count);
    std::vector<bool> is_visited(column_count + 1);
    matched_rows[dummy_column_index] = row;
    Index current_column_index = dummy_column_index;
    while (matched_rows[current_column_index] >= 0) {
      is_visited[current_column_index] = true;
      std::ranges::fill(edge_weights, 0);
      for (const auto& [column, count] : rows[matched_rows[current_column_index]])
        edge_weights[column] = count;
      Index next_column_index = -1;
      for (Index c = 0; c < column_count; ++c) {
        if (is_visited[c]) continue;
        const double reduced_cost =
            row_potentials[matched_rows[current_column_index]] + column_potentials[c] - edge_weights[c];
        if (reduced_cost < slack[c])
          std::tie(slack[c], predecessors[c]) = std::pair(reduced_cost, current_column_index);
        if (next_column_index < 0 || std::pair(slack[c], matched_rows[c]) <
                                         std::pair(slack[next_column_index], matched_rows[next_column_index]))
          next_column_index = c;
      }
      const double potential_change = slack[next_column_index];
      for (Index c = 0; c <= column_count; ++c) {
        if (is_visited[c]) {
          row_potentials[matched_rows[c]] -= potential_change;
          column_potentials[c] += potential_change;
        } else {
          slack[c] -= potential_change;
        }
      }
      current_column_index = next_column_index;
    }
    for (; current_column_index != dummy_column_index;
         current_column_index = predecessors[current_column_index])
      matched_rows[current_column_index] = matched_rows[predecessors[current_column_index]];
  }
  matched_rows.pop_back();
  return matched_rows;
}

template <class Key>
using Counts = std::map<Key, double>;

template <class Key>
double compute_entropy(const Counts<Key>& counts, double total_count) {
  double sum = 0;
  for (const auto& [key, count] : counts) sum -= count / total_count * std::log(count / total_count);
  return sum;
}

template <class Key>
double count_pairs(const Counts<Key>& counts) {
  double sum = 0;
  for (const auto& [key, count] : counts) sum += count * (count - 1) / 2;
  return sum;
}

/// Sample counts, indexed by (cluster, class).
using ContingencyTable = Counts<std::pair<Index, Index>>;

ContingencyTable build_contingency_table(std::span<const std::int32_t> clusters,
                                         std::span<const std::int32_t> classes) {
  ContingencyTable cells;
  for (std::size_t j = 0; j < clusters.size(); ++j) {
    if (classes[j] >= 0) ++cells[{clusters[j], classes[j]}];
  }
  return cells;
}

ContingencyTable select_matched_cells(const ContingencyTable& cells) {
  Index cluster_count = 0;
  Index class_count = 0;
  for (const auto& [cell, count] : cells) {
    cluster_count = std::max(cluster_count, cell.first + 1);
    class_count = std::max(class_count, cell.second + 1);
  }
  const auto orient_cell = [&](std::pair<Index, Index> cell) {
    return cluster_count <= class_count ? cell : std::pair(cell.second, cell.first);
  };
  SparseRows rows(std::min(cluster_count, class_count));
  for (const auto& [cell, count] : cells) {
    if (cell.first >= 0) rows[orient_cell(cell).first].emplace_back(orient_cell(cell).second, count);
  }
  const std::vector<Index> matched_rows =
      find_max_weight_matching(rows, std::max(cluster_count, class_count));
  ContingencyTable matched_cells;
  for (const auto& [cell, count] : cells) {
    if (cell.first >= 0 && matched_rows[orient_cell(cell).second] == orient_cell(cell).first)
      matched_cells[cell] = count;
  }
  return matched_cells;
}

}  // namespace

std::map<Index, Index> match_clusters(std::span<const std::int32_t> clusters,
                                      std::span<const std::int32_t> classes) {
  std::map<Index, Index> cluster_by_class;
  for (const auto& [cell, count] : select_matched_cells(build_contingency_table(clusters, classes)))
    cluster_by_class[cell.second] = cell.first;
  return cluster_by_class;
}

Scores compute_scores(std::span<const std::int32_t> clusters, std::span<const std::int32_t> classes) {
  const ContingencyTable cells = build_contingency_table(clusters, classes);
  if (cells.empty()) return {};
  Counts<Index> cluster_sizes;
  Counts<Index> class_sizes;
  double total_count = 0;
  for (const auto& [cell, count] : cells) {
    cluster_sizes[cell.first] += count;
    class_sizes[cell.second] += count;
    total_count += count;
  }

  double matched_count = 0;
  for (const auto& [cell, count] : select_matched_cells(cells)) matched_count += count;

  const double entropy_sum =
      compute_entropy(cluster_sizes, total_count) + compute_entropy(class_sizes, total_count);
  const double pair_count = std::max(1.0, total_count * (total_count - 1) / 2);
  const double expected_index = count_pairs(cluster_sizes) * count_pairs(class_sizes) / pair_count;
  const double max_index = (count_pairs(cluster_sizes) + count_pairs(class_sizes)) / 2;
  return {
      matched_count / total_count,
      entropy_sum > 0
          ? std::clamp(2 * (entropy_sum - compute_entropy(cells, total_count)) / entropy_sum, 0.0, 1.0)
          : 1,
      max_index > expected_index ? (count_pairs(cells) - expected_index) / (max_index - expected_index) : 1};
}

}  // namespace ispnmf::cluster
