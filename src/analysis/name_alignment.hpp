#pragma once

#include <string>
#include <vector>

#include "core/index.hpp"

/// Pairs the samples or features of two files. Labels, weights, initial factors and new samples all use it.
namespace ispnmf::analysis {

/// The samples or the features of one file.
struct NamedAxis {
  std::string owner;               ///< the file, as a message names it
  std::vector<std::string> names;  ///< empty if the file has none
  Index length = 0;
};

/// The items of an axis that must have a match.
enum class Coverage { kAll, kAny };

struct AxisAlignment {
  std::vector<Index> reference_indices;  ///< for each item, its index in the reference axis, or -1
  std::string position_notice;           ///< if the items are paired by position, a sentence that says why
};

/// Pairs each item of `axis` with one of `reference_axis`: by name, or by position if either has no names. A
/// name without an exact match is compared again, ignoring letter case and surrounding whitespace.
/// `item_name` is "sample" or "feature". Throws InputError if `coverage` is not met, if a shared name is
/// repeated and the two lists differ, or if a pairing by position has unequal lengths.
AxisAlignment align_axes(const std::string& item_name, const NamedAxis& axis, const NamedAxis& reference_axis,
                         Coverage coverage);

/// Returns the number of distinct `names` that occur in `reference_names`.
Index count_shared_names(const std::vector<std::string>& names,
                         const std::vector<std::string>& reference_names);

/// Returns `names` with the repeats of each NAME renamed to NAME-1, NAME-2, ..., as anndata renames them.
std::vector<std::string> rename_repeated_names(std::vector<std::string> names);

/// Returns whether `names` are consecutive integers from 0 or 1, which pandas and R write by default.
bool is_default_index(const std::vector<std::string>& names);

}  // namespace ispnmf::analysis
