#include "core/option_parsing.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <optional>
#include <set>

#include "ispnmf/format.hpp"

namespace ispnmf {
namespace {

template <class V>
std::optional<V> parse_option_number(std::string_view string) {
  V value{};
  const auto [end, error] = std::from_chars(string.begin(), string.end(), value);
  return error == std::errc() && end == string.end() ? std::optional(value) : std::nullopt;
}

std::vector<std::string> split_option_fields(const std::string& string, const char* separators) {
  std::vector<std::string> fields;
  boost::split(fields, string, boost::is_any_of(separators));
  for (std::string& field : fields) boost::trim(field);
  return fields;
}

bool is_in_range(double value, OptionRange range) {
  return std::isfinite(value) && value >= range.min && value <= range.max;
}

template <class V>
std::optional<Value> parse_bounded_number(const std::string& string, OptionRange range) {
  const std::optional<V> value = parse_option_number<V>(string);
  if (!value || !is_in_range(static_cast<double>(*value), range)) return std::nullopt;
  return *value;
}

std::optional<Value> parse_boolean(const std::string& string) {
  if (std::ranges::contains(std::array{"true", "yes", "on", "1"}, string)) return Index{1};
  if (std::ranges::contains(std::array{"false", "no", "off", "0"}, string)) return Index{0};
  return std::nullopt;
}

std::optional<Value> parse_duration(const std::string& string, OptionRange range) {
  if (std::optional<Value> seconds = parse_bounded_number<double>(string, range)) return seconds;
  std::string separators = string;
  std::erase_if(separators, [](char character) { return character != ':' && character != '-'; });
  if (separators != "::" && separators != "-::") return std::nullopt;
  constexpr std::array kUnitSeconds{1.0, 60.0, 3600.0, 86400.0};
  const std::vector<std::string> fields = split_option_fields(string, "-:");
  double seconds = 0;
  for (const auto& [field, unit] : std::views::zip(fields | std::views::reverse, kUnitSeconds))
    seconds += unit * parse_option_number<double>(field).value_or(NAN);
  return is_in_range(seconds, range) ? std::optional<Value>(seconds) : std::nullopt;
}

std::optional<Value> parse_integer_list(const std::string& string, OptionRange range) {
  std::set<Index> values;
  for (const std::string& item : split_option_fields(string, ",")) {
    std::vector<Index> fields;
    for (const std::string& field : split_option_fields(item, "-:"))
      fields.push_back(parse_option_number<Index>(field).value_or(-1));
    const Index first_value = fields[0];
    const Index last_value = fields.size() > 1 ? fields[1] : first_value;
    const Index step = fields.size() > 2 ? fields[2] : 1;
    if (fields.size() > 3 || !is_in_range(static_cast<double>(first_value), range) ||
        first_value > last_value || !is_in_range(static_cast<double>(last_value), range) || step < 1 ||
        step > last_value + 1)
      return std::nullopt;
    for (Index value = first_value; value <= last_value; value += step) values.insert(value);
  }
  return std::ranges::to<std::vector>(values);
}

std::optional<Value> parse_image_shape(const std::string& string) {
  std::vector<Index> shape;
  for (const std::string& field : split_option_fields(string, "x,"))
    shape.push_back(parse_option_number<std::int32_t>(field).value_or(0));
  return shape.size() == 2 && std::ranges::min(shape) >= 1 ? std::optional<Value>(shape) : std::nullopt;
}

/// Returns the values that `spec` accepts, for an error message.
std::string describe_expected_value(const OptionSpec& spec) {
  const auto [min, max] = spec.range;
  const std::string bounds = std::isinf(max) ? "of at least " + format_value(min)
                                             : "from " + format_value(min) + " to " + format_value(max);
  const std::string keywords = join_values(spec.keywords, "|");
  const std::string prefix = keywords.empty() ? "" : keywords + " or ";
  switch (spec.type) {
    case OptionType::kFlag:
    case OptionType::kBoolean:
      return "one of true|false|yes|no|on|off|1|0";
    case OptionType::kInteger:
      return prefix + "an integer " + bounds;
    case OptionType::kReal:
      return prefix + "a number " + bounds;
    case OptionType::kDuration:
      return "SECONDS or HH:MM:SS";
    case OptionType::kIntegerList:
      return prefix + "a list such as 1,3:5 or FIRST:LAST:STEP, of integers " + bounds;
    case OptionType::kImageShape:
      return "HEIGHTxWIDTH, as in 32x32";
    default:
      return "one of " + keywords;
  }
}

std::optional<Value> parse_typed_value(const OptionSpec& spec, const std::string& string) {
  switch (spec.type) {
    case OptionType::kFlag:
    case OptionType::kBoolean:
      return parse_boolean(string);
    case OptionType::kInteger:
      return parse_bounded_number<Index>(string, spec.range);
    case OptionType::kReal:
      return parse_bounded_number<double>(string, spec.range);
    case OptionType::kDuration:
      return parse_duration(string, spec.range);
    case OptionType::kIntegerList:
      return parse_integer_list(string, spec.range);
    case OptionType::kImageShape:
      return parse_image_shape(string);
    default:
      return std::nullopt;
  }
}

/// Returns the command-line spelling of `value`. Numbers survive the round trip exactly.
std::string spell_option_value(const Value& value) {
  const auto* list = std::get_if<std::vector<Index>>(&value);
  return list != nullptr ? join_values(*list, ",") : format_value(value);
}

}  // namespace

Value exported::parse_option(const OptionSpec& spec, const Value& value) {
  std::string spelling = spell_option_value(value);
  std::string lower_case = boost::to_lower_copy(spelling);
  if (std::ranges::contains(spec.keywords, lower_case)) return lower_case;
  if (spec.type == OptionType::kString) return spelling;
  if (const std::optional<Value> parsed_value = parse_typed_value(spec, lower_case)) return *parsed_value;
  throw OptionError(spec.name, std::format("must be {}, not '{}'", describe_expected_value(spec), spelling));
}

Value encode_option(const OptionSpec& spec, const Value& value) {
  const bool is_boolean = spec.type == OptionType::kFlag || spec.type == OptionType::kBoolean;
  if (is_boolean && std::holds_alternative<Index>(value)) return std::get<Index>(value) != 0 ? "yes" : "no";
  const bool is_string = spec.type == OptionType::kIntegerList || spec.type == OptionType::kImageShape ||
                         (spec.type == OptionType::kReal && !spec.keywords.empty());
  return is_string ? spell_option_value(value) : value;
}

}  // namespace ispnmf
