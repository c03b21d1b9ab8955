#pragma once

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <format>
#include <ranges>
#include <string>
#include <string_view>

#include "ispnmf/attributes.hpp"

/// The text forms of values that results, messages and front ends share.
namespace ispnmf {

/// Returns the shortest decimal that parses back to `value`, in fixed notation from 1e-4 up to 1e16.
/// Job identities and fingerprints contain this form, so it must not change: std::format("{}") would print
/// 0.0005 as 5e-04.
template <std::floating_point T>
std::string format_value(T value) {
  const T magnitude = std::abs(value);
  const bool is_fixed = magnitude == 0 || (magnitude >= T{1e-4} && magnitude < T{1e16});
  char digits[32];
  const auto notation = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  return {digits, std::to_chars(digits, std::end(digits), value, notation).ptr};
}

template <class V>
  requires(!std::floating_point<V> && std::formattable<V, char>)
std::string format_value(const V& value) {
  return std::format("{}", value);
}

template <std::same_as<Value> V>
std::string format_value(const V& value) {
  return std::visit([](const auto& alternative) { return format_value(alternative); }, value);
}

/// Returns the formatted `items` with `separator` between them.
template <std::ranges::input_range Items>
std::string join_values(Items&& items, std::string_view separator) {
  return items | std::views::transform([](const auto& item) { return format_value(item); }) |
         std::views::join_with(separator) | std::ranges::to<std::string>();
}

/// Returns each item of `list` as a string. NaN, which means unknown, becomes an empty string.
inline std::vector<std::string> format_list(const List& list) {
  if (const auto* strings = std::get_if<std::vector<std::string>>(&list)) return *strings;
  std::vector<std::string> strings;
  std::visit(
      [&](const auto& items) {
        for (const auto& item : items) {
          std::string& string = strings.emplace_back(format_value(item));
          if (string.ends_with("nan")) string.clear();
        }
      },
      list);
  return strings;
}

/// Returns `count` with thousands separators, as in "1,440".
inline std::string format_count(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto index = std::ssize(digits) - 3; index > (count < 0 ? 1 : 0); index -= 3)
    digits.insert(index, ",");
  return digits;
}

}  // namespace ispnmf
