#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

/// The lists of --drop-columns, --keep-columns, --drop-rows and --keep-rows.
namespace ispnmf::io {

/// Returns for each of `item_count` items whether `list` selects it. The comma-separated entries of `list`
/// are `names`, or else one-based indices or ranges such as 2-5. If `option_name` is not empty, an entry that
/// selects nothing is an Error.
std::vector<bool> parse_selection(const std::string& list, std::span<const std::string> names,
                                  Index item_count, std::string_view option_name);

/// Returns the shell argument that selects the item at `index`.
std::string format_selection(std::span<const std::string> names, Index index);

/// Returns the end of a question: the options that drop or keep `selection`. `axis_name` is rows or columns.
std::string format_drop_or_keep_advice(std::string_view axis_name, const std::string& selection);

}  // namespace ispnmf::io
