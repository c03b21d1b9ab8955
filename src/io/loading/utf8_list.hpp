#pragma once

#include <boost/locale/encoding_utf.hpp>
#include <format>

#include "core/lists.hpp"
#include "core/strings.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {

/// Throws an InputError that names `list_name` if a string in `list` is not valid UTF-8.
inline void validate_utf8_list(const List& list, const std::string& list_name) {
  const auto* strings = std::get_if<std::vector<std::string>>(&list);
  for (std::size_t index = 0; strings != nullptr && index < strings->size(); ++index) {
    const std::string& text = (*strings)[index];
    if (boost::locale::conv::utf_to_utf<char>(text) != text)
      throw InputError(std::format("{}[{}], {}, is not UTF-8; save the names and labels as UTF-8", list_name,
                                   index, format_excerpt(text)));
  }
}

}  // namespace ispnmf::io
