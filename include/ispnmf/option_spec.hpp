#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "ispnmf/attributes.hpp"

namespace ispnmf {

/// The type of an option's value. Every type also accepts its command-line spelling as a string.
enum class OptionType {
  kKeyword,      ///< one of `OptionSpec::keywords`
  kFlag,         ///< a boolean that takes no value on the command line
  kBoolean,      ///< yes or no
  kInteger,      ///< a 64-bit integer
  kReal,         ///< a finite number
  kString,       ///< a path or a name
  kDuration,     ///< seconds, or [DAYS-]HH:MM:SS
  kIntegerList,  ///< integers and ranges, as in 0,3-5 or FIRST:LAST:STEP
  kImageShape,   ///< HEIGHTxWIDTH
};

enum class OptionRole {
  kModel,      ///< defines the result, so it is part of the job identity
  kStopping,   ///< may change between the runs of one job; stored with the result
  kExecution,  ///< does not affect what is computed
};

/// The inclusive bounds of a number, or of each item of a list.
struct OptionRange {
  double min = 0;
  double max = HUGE_VAL;
};

/// The declaration of an option. Help, parsing, validation and the stored attributes derive from it.
struct OptionSpec {
  std::string name;  ///< the long name without dashes, as in "max-iter"
  OptionType type = OptionType::kKeyword;
  std::string value_name = {};  ///< the placeholder in the help, as in "K|auto"; by default the keywords
  OptionRange range = {};
  std::string help = {};
  std::vector<std::string> keywords = {};  ///< accepted in any letter case, besides the values of `type`
  OptionRole role = OptionRole::kModel;
  char short_name = '\0';
  bool is_required = false;
};

/// Options that the help lists under one title.
struct OptionGroup {
  std::string title;
  std::vector<OptionSpec> options;
};

inline namespace exported {

/// Converts `value`, typed or in its command-line spelling, to the canonical form for `spec.type`: a
/// lower-case string for a keyword, an integer for an integer or a boolean, a double for a real or a
/// duration, and a vector for a list (ascending, without duplicates) or a shape. Throws OptionError if it is
/// invalid or out of range.
Value parse_option(const OptionSpec& spec, const Value& value);

}  // namespace exported
}  // namespace ispnmf
