// Attractive forces along the edges of the neighbour graph. Each batch of edges has three stages: the
// differences (one component per lane), the kernel (one edge per lane), and the forces.

constexpr Index kEdgeBatchSize = 64;

template <class T>
struct EdgeBatch {
  HWY_ALIGN T squared_differences[kEdgeBatchSize * kLaneCount<T>];  // the lanes of an edge sum to d_ij
  HWY_ALIGN T distances[kEdgeBatchSize];
  HWY_ALIGN T weights[kEdgeBatchSize];
  HWY_ALIGN T repulsion_weights[kEdgeBatchSize];
  HWY_ALIGN T attraction_weights[kEdgeBatchSize];  // p_ij w_ij
  HWY_ALIGN T force_coefficients[kEdgeBatchSize];  // the coefficient of y_i - y_j in the force
};

template <class T>
HWY_INLINE void evaluate_edge_kernel(const EdgeGradientParameters<T>& parameters, EdgeBatch<T>& batch,
                                     EdgeSums& sums) {
  const Vec<T> ones = broadcast_scalar(T{1});
  Vec<T> energy_sum = broadcast_scalar(T{0});
  Vec<T> distance_sum = energy_sum;
  Vec<T> kernel_sum = energy_sum;
  for (Index e = 0; e < kEdgeBatchSize; e += kLaneCount<T>) {
    const Vec<T> d = load_vector(batch.distances + e);
    const Vec<T> p = load_vector(batch.weights + e);
    const Vec<T> w = parameters.uses_laplacian ? ones : hn::Div(ones, hn::Add(ones, d));
    const Vec<T> weighted_kernel = hn::Mul(load_vector(batch.repulsion_weights + e), w);
    const Vec<T> attraction_weight = hn::Mul(p, w);
    const Vec<T> repulsion =
        hn::Mul(hn::Mul(weighted_kernel, w), broadcast_scalar(parameters.repulsion_scale));
    energy_sum = hn::MulAdd(p, hn::Log(Tag<T>(), hn::Add(ones, d)), energy_sum);
    distance_sum = hn::MulAdd(p, d, distance_sum);
    kernel_sum = hn::Add(kernel_sum, weighted_kernel);
    store_vector(attraction_weight, batch.attraction_weights + e);
    store_vector(hn::MulSub(attraction_weight, broadcast_scalar(parameters.attraction_scale), repulsion),
                 batch.force_coefficients + e);
  }
  sums.energy_sum += sum_lanes<T>(energy_sum);
  sums.distance_sum += sum_lanes<T>(distance_sum);
  sums.kernel_sum += sum_lanes<T>(kernel_sum);
}

/// Prefetches `kHeight` vectors from `panel`. Remote endpoints are accessed in random order, so each stage
/// prefetches the data of the next stage, one edge at a time.
template <class T, int kHeight>
HWY_INLINE void prefetch_panel(const T* panel) {
  ISPNMF_UNROLLED for (Index k = 0; k < kHeight * kLaneCount<T>; k += kCacheLineBytes / sizeof(T))
      hwy::Prefetch(panel + k);
}

/// Stores y_i - y_j in `differences` and adds its squares to `batch.squared_differences`, in panels of
/// `kHeight` vectors.
template <class T, int kHeight = 4>
HWY_INLINE void compute_edge_differences(const Edge<T>* edges, Index edge_count,
                                         const PointAccumulators<T>& local_block,
                                         const PointAccumulators<T>& remote_block, T* differences,
                                         EdgeBatch<T>& batch, Index k = 0) {
  const Index column_stride = local_block.points.column_stride;
  for (; local_block.points.row_count - k > (kHeight - 1) * kLaneCount<T>; k += kHeight * kLaneCount<T>) {
    const T* local_points = local_block.points.data + k;
    const T* remote_points = remote_block.points.data + k;
    const T* remote_forces = remote_block.forces.data + k;
    for (Index e = 0; e < edge_count; ++e) {
      const Index local_offset = edges[e].local_index * column_stride;
      const Index remote_offset = edges[e].remote_index * column_stride;
      prefetch_panel<T, kHeight>(remote_forces + remote_offset);
      Vec<T> squared_differences = load_vector(batch.squared_differences + e * kLaneCount<T>);
      ISPNMF_UNROLLED for (Index lane = 0; lane < kHeight * kLaneCount<T>; lane += kLaneCount<T>) {
        const Vec<T> delta = hn::Sub(load_vector(local_points + local_offset + lane),
                                     load_vector(remote_points + remote_offset + lane));
        store_vector(delta, differences + e * column_stride + k + lane);
        squared_differences = hn::MulAdd(delta, delta, squared_differences);
      }
      store_vector(squared_differences, batch.squared_differences + e * kLaneCount<T>);
    }
  }
  if constexpr (kHeight > 1)
    compute_edge_differences<T, kHeight - 1>(edges, edge_count, local_block, remote_block, differences, batch,
                                             k);
}

/// Applies the forces of the edges in `edge_range`, which have the same local endpoint. The force on that
/// endpoint is accumulated in registers.
template <class T, int kHeight = 4>
HWY_INLINE void apply_edge_forces(const Edge<T>* edges, Range edge_range, const Edge<T>* next_edges,
                                  const PointAccumulators<T>& local_block,
                                  const PointAccumulators<T>& remote_block, const T* differences,
                                  const EdgeBatch<T>& batch, T* squared_difference_sums, Index k = 0) {
  const Index column_stride = local_block.points.column_stride;
  for (; local_block.points.row_count - k > (kHeight - 1) * kLaneCount<T>; k += kHeight * kLaneCount<T>) {
    const T* remote_points = remote_block.points.data + k;
    T* remote_forces = remote_block.forces.data + k;
    RegisterTile<T, kHeight, 1> local_force;
    RegisterTile<T, kHeight, 1> squared_differences;
    local_force.zero_sums();
    squared_differences.zero_sums();
    for (Index e = edge_range.first; e < edge_range.end(); ++e) {
      prefetch_panel<T, kHeight>(remote_points + next_edges[e].remote_index * column_stride);
      const Vec<T> force_coefficient = broadcast_scalar(batch.force_coefficients[e]);
      const Vec<T> attraction_weight = broadcast_scalar(batch.attraction_weights[e]);
      T* remote_force = remote_forces + edges[e].remote_index * column_stride;
      ISPNMF_UNROLLED for (int v = 0; v < kHeight; ++v) {
        const Vec<T> delta = load_vector(differences + e * column_stride + k + v * kLaneCount<T>);
        local_force.sums[0][v] = hn::MulAdd(force_coefficient, delta, local_force.sums[0][v]);
        squared_differences.sums[0][v] =
            hn::MulAdd(hn::Mul(attraction_weight, delta), delta, squared_differences.sums[0][v]);
        store_vector(hn::NegMulAdd(force_coefficient, delta, load_vector(remote_force + v * kLaneCount<T>)),
                     remote_force + v * kLaneCount<T>);
      }
    }
    local_force.store_sums(local_block.forces.get_pointer(k, edges[edge_range.first].local_index), 0,
                           OutputMode::kAccumulate);
    squared_differences.store_sums(squared_difference_sums + k, 0, OutputMode::kAccumulate);
  }
  if constexpr (kHeight > 1)
    apply_edge_forces<T, kHeight - 1>(edges, edge_range, next_edges, local_block, remote_block, differences,
                                      batch, squared_difference_sums, k);
}

template <class T>
void accumulate_attraction(std::span<const Edge<T>> all_edges, const EdgeGradientParameters<T>& parameters,
                           const PointAccumulators<T>& local_block, const PointAccumulators<T>& remote_block,
                           EdgeSums& sums) {
  thread_local PaddedMatrix<T> scratch;
  scratch.ensure_shape(local_block.points.row_count, kEdgeBatchSize + 1);
  T* differences = scratch.get_view().data;
  T* squared_difference_sums = scratch.get_view().get_pointer(0, kEdgeBatchSize);
  std::fill_n(squared_difference_sums, local_block.points.row_count, T{0});

  for (Index batch_start = 0; batch_start < std::ssize(all_edges); batch_start += kEdgeBatchSize) {
    const Index edge_count = std::min(kEdgeBatchSize, std::ssize(all_edges) - batch_start);
    const Edge<T>* edges = &all_edges[batch_start];
    const Edge<T>* next_edges =
        &all_edges[std::min(batch_start + edge_count, std::ssize(all_edges) - edge_count)];
    EdgeBatch<T> batch;
    for (Index offset = 0; offset < kEdgeBatchSize * kLaneCount<T>; offset += kLaneCount<T>)
      store_vector(broadcast_scalar(T{0}), batch.squared_differences + offset);
    compute_edge_differences<T>(edges, edge_count, local_block, remote_block, differences, batch);
    for (Index e = 0; e < kEdgeBatchSize; ++e) {
      const std::int32_t remote_index = next_edges[std::min(e, edge_count - 1)].remote_index;
      hwy::Prefetch(remote_block.kernel_sums + remote_index);
      if (parameters.local_groups != nullptr) hwy::Prefetch(parameters.remote_groups + remote_index);

      batch.distances[e] = sum_lanes<T>(load_vector(batch.squared_differences + e * kLaneCount<T>));
      batch.weights[e] = e < edge_count ? edges[e].weight : 0;
      batch.repulsion_weights[e] = 0;
    }
    for (Index e = 0; parameters.local_groups != nullptr && e < edge_count; ++e) {
      batch.repulsion_weights[e] =
          parameters.local_groups[edges[e].local_index] == parameters.remote_groups[edges[e].remote_index]
              ? 1 - parameters.group_weight
              : 1;
    }
    evaluate_edge_kernel(parameters, batch, sums);

    for (Index e = 0; e < edge_count;) {
      const Index first_edge_index = e;
      T kernel_sum = 0;
      for (; e < edge_count && edges[e].local_index == edges[first_edge_index].local_index; ++e) {
        kernel_sum += batch.attraction_weights[e];
        remote_block.kernel_sums[edges[e].remote_index] += batch.attraction_weights[e];
      }
      local_block.kernel_sums[edges[first_edge_index].local_index] += kernel_sum;
      apply_edge_forces<T>(edges, {first_edge_index, e - first_edge_index}, next_edges, local_block,
                           remote_block, differences, batch, squared_difference_sums);
    }
  }
  sums.squared_difference_sums.resize(local_block.points.row_count);
  for (Index k = 0; k < local_block.points.row_count; ++k)
    sums.squared_difference_sums[k] += squared_difference_sums[k];
}
