#pragma once

#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cstdint>

#include "cuda/runtime.cuh"

/// The all-pairs repulsion on tensor cores. It has the shape of fused attention: S = Y Y', then
/// w = 1 / (1 + distance^2) in registers, then w^2 Y. Both orders of each pair are computed, so there are no
/// atomics and the result is reproducible.
///
/// A converged embedding has a radius of several hundred and neighbours at distance 1, which one
/// half-precision value per coordinate cannot resolve. So each coordinate is the sum of a high and a low
/// half.
namespace ispnmf::cuda {

constexpr int kWarpsPerBlock = 4;
constexpr int kThreadsPerBlock = kWarpSize * kWarpsPerBlock;

/// Point counts are padded to a multiple of this.
constexpr int kPointAlignment = 128;

/// The source points that a thread block holds in shared memory at once.
constexpr int kSourceTileSize = 64;

/// w is multiplied by this before it is squared, which centres w^2 in the range of a half.
constexpr float kKernelScale = 128;

/// A block of points in device memory. A point is `padded_rank` high halves, then as many low halves.
struct SplitPoints {
  __half* halves;
  float* squared_norms;  ///< infinity for a padding point, which makes its kernel zero
  int padded_count;
};

/// The sums over all source points for each target point i.
struct RepulsionSums {
  View<float> forces;          ///< adds sum_j w_ij^2 (y_i - y_j)
  float* squared_kernel_sums;  ///< adds sum_j w_ij^2
  double* kernel_sums;         ///< receives sum_j w_ij
};

inline void split_points(View<const float> y, int padded_rank, SplitPoints output) {
  for_each_index(Index{output.padded_count} * kWarpSize, [=] __device__(Index thread_index) {
    const Index j = thread_index / kWarpSize;
    const int lane = thread_index % kWarpSize;
    double squared_norm = 0;
    for (int k = lane; k < padded_rank; k += kWarpSize) {
      const float value = j < y.column_count && k < y.row_count ? y(k, j) : 0;
      const __half high = __float2half(value);
      const __half low = __float2half(value - __half2float(high));
      output.halves[2 * j * padded_rank + k] = high;
      output.halves[(2 * j + 1) * padded_rank + k] = low;
      const double rounded_value = __half2float(high) + __half2float(low);
      squared_norm += rounded_value * rounded_value;
    }
    squared_norm = sum_lanes(squared_norm);
    if (lane == 0) output.squared_norms[j] = j < y.column_count ? static_cast<float>(squared_norm) : INFINITY;
  });
}

/// Owns the SplitPoints of the columns of `y`.
struct SplitPointBuffers {
  SplitPointBuffers(View<const float> y, int padded_rank)
      : halves(2 * padded_rank * round_up(y.column_count, kPointAlignment)),
        squared_norms(round_up(y.column_count, kPointAlignment)),
        points{halves.get_data(), squared_norms.get_data(),
               static_cast<int>(round_up(y.column_count, kPointAlignment))} {
    split_points(y, padded_rank, points);
  }

  DeviceArray<__half> halves;
  DeviceArray<float> squared_norms;
  SplitPoints points;
};

/// sums += a b, for the fragments of a 16 x 16 matrix a and a 16 x 8 matrix b.
__device__ inline void multiply_fragments(float (&sums)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                          std::uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

/// Loads four 8 x 8 matrices from shared memory. Lane l supplies the address of row l % 8 of matrix l / 8.
template <bool kIsTransposed>
__device__ inline void load_fragments(std::uint32_t (&fragments)[4], const __half* row) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(row));
  if constexpr (kIsTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]), "=r"(fragments[3])
                 : "r"(address)
                 : "memory");
  }
}

__device__ inline float compute_reciprocal(float value) {
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(value));
  return reciprocal;
}

__device__ inline float2 unpack_halves(std::uint32_t bits) {
  return __half22float2(reinterpret_cast<const __half2&>(bits));
}

__device__ inline std::uint32_t pack_halves(float first, float second) {
  const __half2 halves = __floats2half2_rn(first, second);
  return reinterpret_cast<const std::uint32_t&>(halves);
}

template <int kRank>
struct SourceTile {
  // The padding of 16 bytes puts the rows of a fragment in different banks.
  alignas(16) __half halves[kSourceTileSize][2 * kRank + 8];
  alignas(16) float squared_norms[kSourceTileSize];

  /// Starts an asynchronous copy of the points from `first_index` on. All threads of the block call it.
  __device__ void start_loading(const SplitPoints& points, std::int64_t first_index) {
    constexpr int kChunksPerPoint = 2 * kRank / 8;
    const __half* source = points.halves + first_index * 2 * kRank;
#pragma unroll
    for (int i = 0; i < kSourceTileSize * kChunksPerPoint / kThreadsPerBlock; ++i) {
      const int chunk_index = i * kThreadsPerBlock + threadIdx.x;
      __pipeline_memcpy_async(&halves[chunk_index / kChunksPerPoint][chunk_index % kChunksPerPoint * 8],
                              source + chunk_index * 8, 16);
    }
    if (threadIdx.x < kSourceTileSize / 4)
      __pipeline_memcpy_async(&squared_norms[4 * threadIdx.x],
                              points.squared_norms + first_index + 4 * threadIdx.x, 16);
    __pipeline_commit();
  }
};

/// One warp's target points and their sums, in registers. In each group of 16 points, a lane holds rows
/// lane / 4 and lane / 4 + 8, and in each group of 8 columns the two from 2 (lane % 4) on.
template <int kRank>
struct TargetTile {
  static constexpr int kGroupCount = kRank <= 32 ? 2 : 1;
  static constexpr int kPointCount = 16 * kGroupCount;
  static constexpr int kStepCount = kRank / 16;

  std::uint32_t high[kGroupCount][kStepCount][4];
  std::uint32_t low[kGroupCount][kStepCount][4];
  float norm_offsets[kGroupCount][2];  // (1 + |y_i|^2) / kKernelScale
  float forces[kGroupCount][2 * kStepCount][4] = {};
  float squared_kernel_sums[kGroupCount][2] = {};
  double kernel_sums[kGroupCount][2] = {};
  int first_index;

  __device__ std::int64_t get_row(int group, int half) const {
    return first_index + 16 * group + 8 * half + threadIdx.x % kWarpSize / 4;
  }
  __device__ static int get_lane_column() { return 2 * (threadIdx.x % 4); }

  __device__ TargetTile(const SplitPoints& points, int first_point_index) : first_index(first_point_index) {
#pragma unroll
    for (int g = 0; g < kGroupCount; ++g) {
#pragma unroll
      for (int f = 0; f < 4; ++f) {
        const __half* point = points.halves + get_row(g, f % 2) * 2 * kRank + 8 * (f / 2) + get_lane_column();
#pragma unroll
        for (int s = 0; s < kStepCount; ++s) {
          high[g][s][f] = *reinterpret_cast<const std::uint32_t*>(point + 16 * s);
          low[g][s][f] = *reinterpret_cast<const std::uint32_t*>(point + 16 * s + kRank);
        }
        norm_offsets[g][f % 2] = (1 + points.squared_norms[get_row(g, f % 2)]) / kKernelScale;
      }
    }
  }

  /// Sets `products` to y_i'y_j for the 16 source points from `column` on, without the product of the low
  /// halves.
  __device__ void compute_products(const SourceTile<kRank>& tile, int column,
                                   float (&products)[kGroupCount][2][4]) const {
    const int lane = threadIdx.x % kWarpSize;
    const __half* row = &tile.halves[column + lane % 8 + 8 * (lane / 16)][8 * (lane / 8 % 2)];
    std::uint32_t source_high[kStepCount][4];
    // Tensor cores truncate, so the small terms are added first.
#pragma unroll
    for (int s = 0; s < kStepCount; ++s) {
      std::uint32_t source_low[4];
      load_fragments<false>(source_high[s], row + 16 * s);
      load_fragments<false>(source_low, row + 16 * s + kRank);
#pragma unroll
      for (int i = 0; i < 2 * kGroupCount; ++i) {
        const int g = i / 2, n = i % 2;
        multiply_fragments(products[g][n], high[g][s], source_low[2 * n], source_low[2 * n + 1]);
        multiply_fragments(products[g][n], low[g][s], source_high[s][2 * n], source_high[s][2 * n + 1]);
      }
    }
#pragma unroll
    for (int s = 0; s < kStepCount; ++s) {
#pragma unroll
      for (int i = 0; i < 2 * kGroupCount; ++i) {
        const int g = i / 2, n = i % 2;
        multiply_fragments(products[g][n], high[g][s], source_high[s][2 * n], source_high[s][2 * n + 1]);
      }
    }
  }

  /// Adds the pairs with the points of `tile`. With kSkipsDiagonal, `first_source_index` is the target index
  /// of its first point, and the pair of a point with itself is skipped.
  template <bool kSkipsDiagonal>
  __device__ void accumulate_tile(const SourceTile<kRank>& tile, int first_source_index) {
    constexpr std::uint32_t kTwoOnes = 0x3C003C00;
    const int lane = threadIdx.x % kWarpSize;
    float weighted_points[kGroupCount][2 * kStepCount][4] = {};
    float weight_sums[kGroupCount][4] = {};
    float tile_kernel_sums[kGroupCount][2] = {};
#pragma unroll
    for (int column = 0; column < kSourceTileSize; column += 16) {
      float products[kGroupCount][2][4] = {};
      compute_products(tile, column, products);

      std::uint32_t weights[kGroupCount][4];
#pragma unroll
      for (int i = 0; i < 4 * kGroupCount; ++i) {
        const int g = i / 4, n = i / 2 % 2, half = i % 2;
        const int j = column + 8 * n + get_lane_column();
        const float2 source_norms = *reinterpret_cast<const float2*>(&tile.squared_norms[j]);
        float w[2];
#pragma unroll
        for (int c = 0; c < 2; ++c) {
          const float partial_distance =
              fmaf(-2, products[g][n][2 * half + c], c == 0 ? source_norms.x : source_norms.y);
          // Rounding can make the distance negative.
          w[c] = compute_reciprocal(
              fmaxf(fmaf(partial_distance, 1 / kKernelScale, norm_offsets[g][half]), 1 / kKernelScale));
          if (kSkipsDiagonal && first_source_index + j + c == get_row(g, half)) w[c] = 0;
          tile_kernel_sums[g][half] += w[c];
        }
        weights[g][2 * n + half] = pack_halves(w[0] * w[0], w[1] * w[1]);
      }

      // The sum of the weights must use the same rounded values as their products with the points.
#pragma unroll
      for (int g = 0; g < kGroupCount; ++g)
        multiply_fragments(weight_sums[g], weights[g], kTwoOnes, kTwoOnes);
#pragma unroll
      for (int s = 2 * kStepCount - 1; s >= 0; --s) {
        std::uint32_t source[4];
        load_fragments<true>(source, &tile.halves[column + lane % 16][16 * s + 8 * (lane / 16)]);
#pragma unroll
        for (int i = 0; i < 2 * kGroupCount; ++i) {
          const int g = i / 2, n = i % 2;
          multiply_fragments(weighted_points[g][2 * (s % kStepCount) + n], weights[g], source[2 * n],
                             source[2 * n + 1]);
        }
      }
    }

    // The two large sums cancel. They are subtracted tile by tile, because tensor cores truncate a long sum.
#pragma unroll
    for (int i = 0; i < 2 * kGroupCount; ++i) {
      const int g = i / 2, half = i % 2;
      const float weight_sum = weight_sums[g][2 * half];
      squared_kernel_sums[g][half] += weight_sum;
      kernel_sums[g][half] += tile_kernel_sums[g][half];
#pragma unroll
      for (int n = 0; n < 2 * kStepCount; ++n) {
        const float2 y_high = unpack_halves(high[g][n / 2][2 * (n % 2) + half]);
        const float2 y_low = unpack_halves(low[g][n / 2][2 * (n % 2) + half]);
        forces[g][n][2 * half] += fmaf(weight_sum, y_high.x + y_low.x, -weighted_points[g][n][2 * half]);
        forces[g][n][2 * half + 1] +=
            fmaf(weight_sum, y_high.y + y_low.y, -weighted_points[g][n][2 * half + 1]);
      }
    }
  }

  __device__ void add_to_sums(const RepulsionSums& sums) const {
    constexpr float kWeightUnit = 1 / (kKernelScale * kKernelScale);
#pragma unroll
    for (int i = 0; i < 2 * kGroupCount; ++i) {
      const int g = i / 2, half = i % 2;
      const std::int64_t row = get_row(g, half);
#pragma unroll
      for (int k = 0; k < 4 * kStepCount; ++k) {
        const int component = 8 * (k / 2) + get_lane_column() + k % 2;
        if (row < sums.forces.column_count && component < sums.forces.row_count)
          sums.forces(component, row) += kWeightUnit * forces[g][k / 2][2 * half + k % 2];
      }
      double kernel_sum = kernel_sums[g][half];
      kernel_sum += __shfl_xor_sync(~0U, kernel_sum, 1);
      kernel_sum += __shfl_xor_sync(~0U, kernel_sum, 2);
      if (get_lane_column() != 0 || row >= sums.forces.column_count) continue;
      sums.kernel_sums[row] = kernel_sum / kKernelScale;
      sums.squared_kernel_sums[row] += kWeightUnit * squared_kernel_sums[g][half];
    }
  }
};

/// Adds the repulsion from every point of `sources` to `sums`, for every point of `targets`.
template <int kRank>
__global__ void __launch_bounds__(kThreadsPerBlock)
    accumulate_tiles(SplitPoints targets, SplitPoints sources, RepulsionSums sums) {
  __shared__ SourceTile<kRank> tiles[2];
  const int warp_index = blockIdx.x * kWarpsPerBlock + threadIdx.x / kWarpSize;
  TargetTile<kRank> target_tile(targets, warp_index * TargetTile<kRank>::kPointCount);
  const int tile_count = sources.padded_count / kSourceTileSize;
  const int diagonal_tile_index =
      targets.halves == sources.halves ? target_tile.first_index / kSourceTileSize : -1;

  tiles[0].start_loading(sources, 0);
  for (int t = 0; t < tile_count; ++t) {
    __pipeline_wait_prior(0);
    __syncthreads();
    if (t + 1 < tile_count) tiles[(t + 1) % 2].start_loading(sources, std::int64_t{t + 1} * kSourceTileSize);
    if (t == diagonal_tile_index) {
      target_tile.template accumulate_tile<true>(tiles[t % 2], t * kSourceTileSize);
    } else {
      target_tile.template accumulate_tile<false>(tiles[t % 2], 0);
    }
  }
  target_tile.add_to_sums(sums);
}

}  // namespace ispnmf::cuda
