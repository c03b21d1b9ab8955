#pragma once

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

/// Properties of the numbers in one row or column that distinguish an axis or an index from measurements.
namespace ispnmf::io {

/// The minimum length at which a regular sequence is evidence of an index or an axis.
inline constexpr std::size_t kMinSequenceLength = 8;

inline bool are_integers(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); });
}

inline bool are_years(std::span<const double> numbers) {
  return are_integers(numbers) &&
         std::ranges::all_of(numbers, [](double number) { return number >= 1700 && number <= 2200; });
}

inline bool is_strictly_monotonic(std::span<const double> numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
         std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
}

/// Returns whether at most one step in eight is a decrease, as in a time that restarts for each series.
inline bool is_mostly_ascending(std::span<const double> numbers) {
  return 8 * std::ranges::count(numbers | std::views::pairwise_transform(std::greater()), true) <=
         std::ssize(numbers);
}

/// Returns whether every step is within 10% of the mean step, which is not zero.
inline bool is_evenly_spaced(std::span<const double> numbers) {
  if (numbers.size() < 2) return false;
  const double mean_step = (numbers.back() - numbers.front()) / static_cast<double>(numbers.size() - 1);
  return std::ranges::adjacent_find(numbers, [&](double previous, double next) {
           return std::abs(next - previous - mean_step) >= 0.1 * std::abs(mean_step);
         }) == numbers.end();
}

inline bool are_consecutive_integers(std::span<const double> numbers) {
  return are_integers(numbers) && std::ranges::adjacent_find(numbers, [](double previous, double next) {
                                    return next != previous + 1;
                                  }) == numbers.end();
}

/// Returns whether `value` equals `expected` up to the rounding of printed numbers.
inline bool is_equal_after_rounding(double value, double expected) {
  return std::abs(value - expected) <= 2e-3 * std::abs(expected);
}

}  // namespace ispnmf::io
