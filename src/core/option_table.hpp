#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "core/option_parsing.hpp"

/// Binds option declarations to the fields of an options struct.
namespace ispnmf {

/// The spellings of an enumeration, or of special numbers such as "auto".
template <class V>
using Keywords = std::vector<std::pair<std::string, V>>;

template <class V>
std::optional<std::string> find_keyword(const Keywords<V>& keywords, const V& value) {
  const auto entry = std::ranges::find(keywords, value, &std::pair<std::string, V>::second);
  return entry != keywords.end() ? std::optional(entry->first) : std::nullopt;
}

template <class V>
std::optional<V> find_keyword_value(const Keywords<V>& keywords, const Value& keyword) {
  const auto entry = std::ranges::find(keywords, keyword, [](const auto& pair) { return Value(pair.first); });
  return entry != keywords.end() ? std::optional(entry->second) : std::nullopt;
}

/// An option and its storage in the struct Options.
template <class Options>
struct Option {
  OptionSpec spec;
  std::function<void(Options&, const Value&)> set_value;          ///< takes a result of `parse_option`
  std::function<std::optional<Value>(const Options&)> get_value;  ///< empty if the option is not in use
};

template <class Field>
struct OptionFieldTraits {
  using Type = Field;
};
template <class V>
struct OptionFieldTraits<std::optional<V>> {
  using Type = V;
};

/// Declares an option that is stored in `field`: a number, string, integer vector or enumeration, or a
/// std::optional of one. An empty optional, string or vector, and an enumerator without a keyword, are not in
/// use.
template <class Options, class Field, class V = OptionFieldTraits<Field>::Type>
Option<Options> bind_option(Field Options::* field, OptionSpec spec,
                            const std::type_identity_t<Keywords<V>>& keywords = {}) {
  using StoredType = std::conditional_t<std::is_integral_v<V>, Index, V>;
  spec.keywords.append_range(keywords | std::views::keys);
  const auto set_value = [=](Options& options, const Value& value) {
    if (const std::optional<V> keyword_value = find_keyword_value(keywords, value)) {
      options.*field = *keyword_value;  // NOLINT(bugprone-optional-value-conversion): Field may be V
    } else if constexpr (!std::is_enum_v<V>) {
      options.*field = static_cast<V>(std::get<StoredType>(value));
    }
  };
  const auto get_value = [=](const Options& options) -> std::optional<Value> {
    const std::optional<V> value = options.*field;
    if (!value) return std::nullopt;
    if (const std::optional<std::string> keyword = find_keyword(keywords, *value)) return *keyword;
    if constexpr (std::is_arithmetic_v<V>) return static_cast<StoredType>(*value);
    if constexpr (std::ranges::range<V>) {
      if (!value->empty()) return *value;
    }
    return std::nullopt;
  };
  return {std::move(spec), set_value, get_value};
}

/// Declares an option without a field. It is stored in `Options::parameters` under its name, and read with
/// `get_attribute(options.parameters, name, default)`. Its default is not stored, so the identities of older
/// jobs are unchanged.
template <class Options>
Option<Options> bind_parameter(OptionSpec spec) {
  const std::string name = spec.name;
  return {std::move(spec), [name](Options& options, const Value& value) { options.parameters[name] = value; },
          [name](const Options& options) {
            const auto entry = options.parameters.find(name);
            return entry != options.parameters.end() ? std::optional(entry->second) : std::nullopt;
          }};
}

/// The options of one struct, in the groups of the help.
template <class Options>
class OptionTable {
 public:
  /// Appends `options` to the group `title`, which is created if it is new.
  OptionTable& add_options(const std::string& title, const std::vector<Option<Options>>& options) {
    auto group = std::ranges::find(groups_, title, &OptionGroup::title);
    if (group == groups_.end()) group = groups_.insert(group, {title, {}});
    for (const Option<Options>& option : options) group->options.push_back(option.spec);
    options_.append_range(options);
    return *this;
  }

  const std::vector<OptionGroup>& get_groups() const { return groups_; }
  const std::vector<Option<Options>>& get_options() const { return options_; }

  /// Returns `options` with each of this table's options that `values` names set; other names are ignored.
  /// Throws OptionError for an invalid value.
  Options parse_options(const Attributes& values, Options options = {}) const {
    for (const Option<Options>& option : options_) {
      if (const auto entry = values.find(option.spec.name); entry != values.end())
        option.set_value(options, parse_option(option.spec, entry->second));
    }
    return options;
  }

  /// Throws OptionError if a value of `options` is outside its declared range, or if `parameters` has an
  /// undeclared name.
  void validate_options(const Options& options) const {
    for (const Option<Options>& option : options_) {
      if (const std::optional<Value> value = option.get_value(options)) parse_option(option.spec, *value);
    }
    if constexpr (requires { options.parameters; }) {
      for (const auto& [name, value] : options.parameters) {
        const auto option =
            std::ranges::find(options_, name, [](const auto& item) { return item.spec.name; });
        if (option == options_.end() || option->get_value(options) != value)
          throw OptionError(name, "is not an option that `parameters` accepts");
        if (parse_option(option->spec, value).index() != value.index())
          throw OptionError(name, "has the wrong type in `parameters`: pass a real as a double");
      }
    }
  }

  /// Returns the stored form of the options with `role`. An option that is not in use has the value "".
  Attributes encode_options(const Options& options, OptionRole role) const {
    Attributes values;
    for (const Option<Options>& option : options_) {
      if (option.spec.role == role)
        values[option.spec.name] = encode_option(option.spec, option.get_value(options).value_or(""));
    }
    return values;
  }

 private:
  std::vector<Option<Options>> options_;
  std::vector<OptionGroup> groups_;
};

}  // namespace ispnmf
