#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/option_table.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::models {

/// Declares an option whose value is one of `keywords`.
template <class Options, class Field, class V>
Option<Options> bind_keyword_option(Field Options::* field, const std::string& name,
                                    const Keywords<V>& keywords, const std::string& help) {
  return bind_option(
      field, {.name = name, .value_name = join_values(keywords | std::views::keys, "|"), .help = help},
      keywords);
}

template <class Options>
Option<Options> bind_seed_option() {
  return bind_option(&Options::seed,
                     {"seed", OptionType::kInteger, "N", {}, "for every random choice (default 0)"});
}

/// Returns true if `option` has a value in `options` that differs from its value in a default struct.
template <class Options>
bool is_option_set(const Option<Options>& option, const Options& options) {
  return option.get_value(options) != option.get_value(Options{});
}

/// Throws OptionError if a value of `options` is outside its declared range. Every 64-bit seed is valid.
template <class Options>
void validate_option_ranges(const OptionTable<Options>& table, Options options) {
  options.seed = 0;
  table.validate_options(options);
}

/// Parses the /options group of a result, in which an empty string denotes an unused option.
template <class Options>
Options parse_stored_options(const OptionTable<Options>& table, Attributes stored_options) {
  const auto seed = get_attribute<Index>(stored_options, "seed");  // negative for a seed of 2^63 or more
  std::erase_if(stored_options,
                [](const auto& option) { return option.first == "seed" || option.second == Value(""); });
  Options options = table.parse_options(stored_options);
  options.seed = static_cast<std::uint64_t>(seed);
  return options;
}

/// Returns the names of the entries of `table` that satisfy `predicate`.
template <class Table, class Predicate>
std::vector<std::string_view> select_names(const Table& table, const Predicate& predicate) {
  std::vector<std::string_view> names;
  for (const auto& entry : table) {
    if (predicate(entry)) names.push_back(entry.name);
  }
  return names;
}

/// Returns the names of all entries of `table`.
template <class Table>
std::vector<std::string_view> list_names(const Table& table) {
  return select_names(table, [](const auto&) { return true; });
}

}  // namespace ispnmf::models
