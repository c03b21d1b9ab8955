#include "graph/adjacency.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "parallel/threads.hpp"

namespace ispnmf::graph {
namespace {

template <class T>
struct MatrixEntry {
  Index row;
  Index column;
  T weight;
};

/// Calls visit_entry(entry) for each entry in the local columns of A / 2.
template <class T, class Visitor>
void for_each_halved_entry(Index first_sample_index, const Matrix<Index>& neighbour_ids,
                           const Matrix<T>& weights, const Visitor& visit_entry) {
  constexpr T kMinWeight = 1e-18;  // smaller weights would produce slow subnormal products
  for (Index i = 0; i < neighbour_ids.cols(); ++i) {
    for (Index e = 0; e < neighbour_ids.rows(); ++e) {
      if (weights(e, i) > kMinWeight)
        visit_entry(MatrixEntry<T>{neighbour_ids(e, i), first_sample_index + i, weights(e, i) / 2});
    }
  }
}

/// Returns the entries in the local columns of A' / 2. Collective.
template <class T>
Buffer<MatrixEntry<T>> exchange_transposed_entries(const parallel::Communicator& comm,
                                                   const parallel::Partition& sample_partition,
                                                   const Matrix<Index>& neighbour_ids,
                                                   const Matrix<T>& weights) {
  const Index first_sample_index = sample_partition.get_block(comm.get_rank()).first;
  return parallel::send_generated_records<MatrixEntry<T>>(comm, [&](const auto& send_entry) {
    for_each_halved_entry(first_sample_index, neighbour_ids, weights, [&](MatrixEntry<T> entry) {
      send_entry(sample_partition.find_owner(entry.row), {entry.column, entry.row, entry.weight});
    });
  });
}

}  // namespace

template <class T>
Adjacency<T>::Adjacency(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
                        const Matrix<Index>& neighbour_ids, const Matrix<T>& weights) {
  const Range local_samples = sample_partition.get_block(comm.get_rank());
  const Buffer<MatrixEntry<T>> transposed_entries =
      exchange_transposed_entries(comm, sample_partition, neighbour_ids, weights);
  const auto for_each_entry = [&](const auto& visit_entry) {
    for_each_halved_entry(local_samples.first, neighbour_ids, weights, visit_entry);
    std::ranges::for_each(transposed_entries, visit_entry);
  };

  Buffer<Index> required_ids;
  columns_.column_offsets.assign(local_samples.count + 1, 0);
  for_each_entry([&](MatrixEntry<T> entry) {
    required_ids.push_back(entry.row);
    ++columns_.column_offsets[entry.column - local_samples.first + 1];
  });
  std::partial_sum(columns_.column_offsets.begin(), columns_.column_offsets.end(),
                   columns_.column_offsets.begin());
  boost::sort::pdqsort_branchless(required_ids.begin(), required_ids.end());
  required_ids.erase(std::unique(required_ids.begin(), required_ids.end()), required_ids.end());

  columns_.feature_count = std::ssize(required_ids);
  columns_.is_sparse = true;
  columns_.values.resize(columns_.column_offsets.back());
  columns_.feature_indices.resize(columns_.column_offsets.back());
  Buffer<Index> next_offsets = columns_.column_offsets;
  for_each_entry([&](MatrixEntry<T> entry) {
    const Index offset = next_offsets[entry.column - local_samples.first]++;
    columns_.values[offset] = entry.weight;
    columns_.feature_indices[offset] =
        static_cast<std::int32_t>(std::ranges::lower_bound(required_ids, entry.row) - required_ids.begin());
  });
  columns_.sort_and_merge_entries();

  std::vector<Index> send_counts(comm.get_size());
  for (const Index sample_id : required_ids) ++send_counts[sample_partition.find_owner(sample_id)];
  requested_indices_ = exchange_.emplace(comm, send_counts).send_records(required_ids);
  for (Index& sample_id : requested_indices_) sample_id -= local_samples.first;
}

template <class T>
Matrix<T> Adjacency<T>::operator()(const Matrix<T>& local_columns) const {
  const Index padded_row_count = kernels::pad_row_count<T>(local_columns.rows());
  Buffer<T> values(padded_row_count * requested_indices_.size(), T{0});
  matrix::map_to_eigen(
      kernels::make_padded_view(values.data(), local_columns.rows(), std::ssize(requested_indices_))) =
      local_columns(Eigen::indexing::all, requested_indices_);
  values = exchange_.value().return_replies(values, padded_row_count);

  const auto neighbour_values =
      kernels::make_padded_view<const T>(values.data(), local_columns.rows(), columns_.feature_count);
  kernels::PaddedMatrix<T> sums(local_columns.rows(), local_columns.cols());
  parallel::run_parallel_for(local_columns.cols(), columns_.get_grain_size(), [&](Range column_range) {
    matrix::multiply_columns(neighbour_values, columns_.get_view(), column_range,
                             sums.get_view().slice_columns(column_range));
  });
  return matrix::map_to_eigen(sums.get_view());
}

template class Adjacency<float>;
template class Adjacency<double>;

}  // namespace ispnmf::graph
