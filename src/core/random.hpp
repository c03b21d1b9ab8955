#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/index.hpp"

namespace ispnmf {

/// Identifies an independent random stream for each use. The enumerator values determine the numbers that a
/// seed generates, so new enumerators must be appended.
enum class RandomStreamId : std::uint64_t {
  kSketch,
  kInitialW,
  kInitialH,
  kGroups,
  kCentres,
  kCellSample,
  kProbeSample,
  kRecallSample,
  kGeneratedModel,
  kGeneratedSample,
  kEigenvectors,
  kHeldOut,
};

/// A counter-based random number generator. Each value is a function of (seed, stream_id, i, j), so it is
/// independent of the process and thread counts and of the values drawn before a restart.
class Random {
 public:
  Random(std::uint64_t seed, RandomStreamId stream_id)
      : key_(apply_philox({seed, static_cast<std::uint64_t>(stream_id)}, 0)[0]) {}

  std::uint64_t draw_bits(Index i, Index j = 0) const { return generate_block(i, j)[0]; }

  /// Returns a value uniformly distributed on (0, 1).
  double draw_uniform(Index i, Index j = 0) const { return map_to_unit_interval(draw_bits(i, j)); }

  /// Returns an integer uniformly distributed on [0, index_count).
  Index draw_index(Index index_count, Index i, Index j = 0) const {
    return static_cast<Index>(draw_bits(i, j) % static_cast<std::uint64_t>(index_count));
  }

  /// Returns a standard normal value, computed by the Box-Muller transform.
  double draw_normal(Index i, Index j = 0) const {
    const auto block = generate_block(i, j);
    return std::sqrt(-2 * std::log(map_to_unit_interval(block[0]))) *
           std::cos(2 * std::numbers::pi * map_to_unit_interval(block[1]));
  }

 private:
  using PhiloxBlock = std::array<std::uint64_t, 2>;

  /// Implements Philox2x64-10 (Salmon, Moraes, Dror and Shaw, 2011). The Random123 library is not available
  /// on conda-forge.
  static PhiloxBlock apply_philox(PhiloxBlock counter, std::uint64_t key) {
    for (int round_index = 0; round_index < 10; ++round_index, key += 0x9E3779B97F4A7C15) {
      const __uint128_t product = __uint128_t{0xD2B74407B1CE6E93} * counter[0];
      counter = {static_cast<std::uint64_t>(product >> 64) ^ key ^ counter[1],
                 static_cast<std::uint64_t>(product)};
    }
    return counter;
  }

  PhiloxBlock generate_block(Index i, Index j) const {
    return apply_philox({static_cast<std::uint64_t>(i), static_cast<std::uint64_t>(j)}, key_);
  }
  static double map_to_unit_interval(std::uint64_t random_bits) {
    return (static_cast<double>(random_bits >> 12) + 0.5) * 0x1p-52;
  }

  std::uint64_t key_;
};

}  // namespace ispnmf
