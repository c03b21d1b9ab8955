#pragma once

#include <functional>
#include <string_view>

#include "io/streams/stream.hpp"

namespace ispnmf::io {

/// A start tag. Element and attribute names exclude their namespace prefix.
struct XmlElement {
  std::string_view name;
  const char** attributes;  ///< null-terminated (name, value) pairs

  /// Returns the value of the attribute, or an empty string if it is absent.
  std::string_view get_attribute(std::string_view attribute_name) const;
};

struct XmlHandlers {
  std::function<void(const XmlElement&)> handle_start;
  std::function<void(std::string_view name)> handle_end = [](std::string_view) {};
  std::function<void(std::string_view text)> handle_text = [](std::string_view) {};
};

/// Parses `stream` incrementally, and propagates the exceptions of `handlers`. Rejects a document type
/// declaration, and with it entity expansion.
void parse_xml(Stream& stream, const XmlHandlers& handlers);

}  // namespace ispnmf::io
