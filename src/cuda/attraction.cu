#include "cuda/grouping.cuh"
#include "cuda/reductions.cuh"

namespace ispnmf::cuda {
namespace {

using kernels::PointAccumulators;

template <class T>
struct DirectedEdge {
  std::int32_t source_index;
  T weight;
};

/// Each edge in both directions, grouped by target, so that one warp owns the sums of a sample. Between two
/// blocks, the remote targets follow the local ones.
template <class T>
struct EndpointIndex {
  DeviceArray<Index> offsets;
  DeviceArray<DirectedEdge<T>> edges;
};

template <class T>
backend::PrivateIndex build_endpoint_index(backend::EdgeList<T> edge_list, Index local_count,
                                           Index remote_count) {
  const kernels::Edge<T>* edges = edge_list.edges;
  const Index directed_count = 2 * edge_list.edge_count;
  const Index first_remote_key = edge_list.is_within_block ? 0 : local_count;
  DeviceArray<std::int32_t> key_buffer(directed_count);
  std::int32_t* keys = key_buffer.get_data();
  for_each_index(directed_count, [=] __device__(Index e) {
    keys[e] = e % 2 == 0 ? edges[e / 2].local_index : first_remote_key + edges[e / 2].remote_index;
  });
  DeviceGrouping grouping =
      group_by_key(std::move(key_buffer), directed_count, first_remote_key + remote_count);
  const auto index = std::make_shared<EndpointIndex<T>>(
      EndpointIndex<T>{std::move(grouping.offsets), DeviceArray<DirectedEdge<T>>(directed_count)});
  const std::uint32_t* sorted_indices = grouping.sorted_indices.get_data();
  DirectedEdge<T>* directed_edges = index->edges.get_data();
  for_each_index(directed_count, [=] __device__(Index e) {
    const kernels::Edge<T> edge = edges[sorted_indices[e] / 2];
    directed_edges[e] = {sorted_indices[e] % 2 == 0 ? edge.remote_index : edge.local_index, edge.weight};
  });
  return index;
}

/// Adds the attraction from `sources` to `targets`, whose groups are the local ones of `parameters`. Returns
/// half of the sums over these directed edges.
template <class T>
kernels::EdgeSums attract_targets(const Index* offsets, const DirectedEdge<T>* edges,
                                  kernels::EdgeGradientParameters<T> parameters, PointAccumulators<T> targets,
                                  View<const T> sources) {
  const Index rank = targets.points.row_count;
  const Index target_count = targets.points.column_count;
  const auto buffer = DeviceArray<T>::make_zeros((rank + 3) * target_count);
  const View<T> target_sums = buffer.get_view(rank + 3, target_count);
  for_each_index(target_count * kWarpSize, [=] __device__(Index thread_index) {
    const Index i = thread_index / kWarpSize;
    const int lane = thread_index % kWarpSize;
    const T* y_i = targets.points.get_pointer(0, i);
    T sums[4] = {};  // the three of EdgeSums, and the sum of p_ij w_ij
    for (Index first = offsets[i]; first < offsets[i + 1]; first += kWarpSize) {
      // A lane first has one edge. The padding of a point is zero, so it reads whole vectors.
      const int edge_count = min(Index{kWarpSize}, offsets[i + 1] - first);
      const DirectedEdge<T> edge = edges[first + min(lane, edge_count - 1)];
      struct alignas(16) Vector {
        T values[16 / sizeof(T)];
      };
      T d = 0;
      for (Index k = 0; k < rank; k += 16 / sizeof(T)) {
        const Vector a = *reinterpret_cast<const Vector*>(y_i + k);
        const Vector b = *reinterpret_cast<const Vector*>(sources.get_pointer(0, edge.source_index) + k);
        for (unsigned c = 0; c < 16 / sizeof(T); ++c)
          d += (a.values[c] - b.values[c]) * (a.values[c] - b.values[c]);
      }
      const T p = lane < edge_count ? edge.weight : 0;
      const T w = parameters.uses_laplacian ? 1 : 1 / (1 + d);
      T s = 0;
      if (parameters.local_groups != nullptr && lane < edge_count)
        s = parameters.local_groups[i] == parameters.remote_groups[edge.source_index]
                ? 1 - parameters.group_weight
                : 1;
      const T force_coefficient =
          parameters.attraction_scale * p * w - parameters.repulsion_scale * s * w * w;
      sums[0] += p * log(1 + d);
      sums[1] += p * d;
      sums[2] += s * w;
      sums[3] += p * w;

      // Then it has one component of every edge.
      for (Index first_row = 0; first_row < rank; first_row += kWarpSize) {
        const Index k = min(first_row + lane, rank - 1);
        T force = 0;
        T squared_difference = 0;
#pragma unroll 4
        for (int e = 0; e < edge_count; ++e) {
          const T difference =
              y_i[k] - sources.get_pointer(0, __shfl_sync(kAllLanes, edge.source_index, e))[k];
          force += __shfl_sync(kAllLanes, force_coefficient, e) * difference;
          squared_difference += __shfl_sync(kAllLanes, p * w, e) * difference * difference;
        }
        if (first_row + lane < rank) {
          targets.forces(k, i) += force;
          target_sums(k, i) += squared_difference;
        }
      }
    }
    for (T& sum : sums) sum = sum_lanes(sum);
    if (lane > 0) return;
    for (int c = 0; c < 3; ++c) target_sums(rank + c, i) = sums[c];
    targets.kernel_sums[i] += sums[3];
  });
  std::vector<double> totals = sum_rows(rank + 3, target_count, target_sums);
  for (double& total : totals) total /= 2;
  return {totals[rank], totals[rank + 1], totals[rank + 2], {totals.begin(), totals.begin() + rank}};
}

template <class T>
kernels::EdgeSums accumulate_attraction(backend::EdgeList<T> edge_list,
                                        kernels::EdgeGradientParameters<T> parameters,
                                        PointAccumulators<T> local_block, PointAccumulators<T> remote_block,
                                        backend::PairSubset pair_subset,
                                        const backend::PollFunction& /*poll_transfers*/) {
  if (pair_subset == backend::PairSubset::kSecondHalf) return {};
  const auto& index = *static_cast<const EndpointIndex<T>*>(edge_list.endpoint_index);
  kernels::EdgeSums sums = attract_targets(index.offsets.get_data(), index.edges.get_data(), parameters,
                                           local_block, remote_block.points);
  if (edge_list.is_within_block || edge_list.edge_count == 0) return sums;
  std::swap(parameters.local_groups, parameters.remote_groups);
  sums += attract_targets(index.offsets.get_data() + local_block.points.column_count, index.edges.get_data(),
                          parameters, remote_block, local_block.points);
  return sums;
}

template <class T>
std::vector<double> combine_forces(PointAccumulators<T> attraction, T repulsion_scale, T degree_scale,
                                   View<T> gradient, T* degrees) {
  return sum_rows(gradient.row_count, gradient.column_count, [=] __device__(Index k, Index j) {
    if (k == 0) degrees[j] = degree_scale * attraction.kernel_sums[j];
    gradient(k, j) = 4 * (attraction.forces(k, j) - repulsion_scale * gradient(k, j));
    return double{gradient(k, j)} * attraction.points(k, j);
  });
}

}  // namespace

template <class T>
void bind_attraction_operations(Operations<T>& operations) {
  operations.build_endpoint_index = build_endpoint_index<T>;
  operations.accumulate_attraction = accumulate_attraction<T>;
  operations.combine_forces = combine_forces<T>;
}

template void bind_attraction_operations(Operations<float>&);
template void bind_attraction_operations(Operations<double>&);

}  // namespace ispnmf::cuda
