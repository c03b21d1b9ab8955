#include "io/streams/xml.hpp"

#include <expat.h>

#include <exception>
#include <format>

#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

std::string_view remove_namespace_prefix(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

struct XmlParserState {
  XML_Parser parser;
  const XmlHandlers& handlers;
  std::exception_ptr error = {};
};

/// Calls `callback` with the handlers. An exception must not unwind through Expat, so it is stored.
template <class Callback>
void call_xml_handler(void* user_data, const Callback& callback) {
  auto& state = *static_cast<XmlParserState*>(user_data);
  if (state.error) return;
  try {
    callback(state.handlers);
  } catch (...) {
    state.error = std::current_exception();
    XML_StopParser(state.parser, XML_FALSE);
  }
}

}  // namespace

std::string_view XmlElement::get_attribute(std::string_view attribute_name) const {
  for (const char** attribute = attributes; *attribute != nullptr; attribute += 2) {
    if (remove_namespace_prefix(attribute[0]) == attribute_name) return attribute[1];
  }
  return {};
}

void parse_xml(Stream& stream, const XmlHandlers& handlers) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlParserState state{parser.get(), handlers};
  XML_SetUserData(parser.get(), &state);
  XML_SetStartElementHandler(parser.get(), [](void* user_data, const char* name, const char** attributes) {
    call_xml_handler(user_data, [&](const XmlHandlers& target) {
      target.handle_start({remove_namespace_prefix(name), attributes});
    });
  });
  XML_SetEndElementHandler(parser.get(), [](void* user_data, const char* name) {
    call_xml_handler(user_data,
                     [&](const XmlHandlers& target) { target.handle_end(remove_namespace_prefix(name)); });
  });
  XML_SetCharacterDataHandler(parser.get(), [](void* user_data, const char* text, int length) {
    call_xml_handler(user_data,
                     [&](const XmlHandlers& target) { target.handle_text({text, text + length}); });
  });
  XML_SetStartDoctypeDeclHandler(
      parser.get(), [](void* user_data, const char*, const char*, const char*, int) {
        call_xml_handler(user_data,
                         [](const XmlHandlers&) { throw Error("unexpected XML document type declaration"); });
      });

  constexpr Index kChunkSize = Index{1} << 20;
  for (Index offset = 0;; offset += kChunkSize) {
    const std::string chunk = stream.read_string(offset, kChunkSize);
    const bool is_last_chunk = std::ssize(chunk) < kChunkSize;
    const XML_Status status = XML_Parse(parser.get(), chunk.data(), static_cast<int>(chunk.size()),
                                        static_cast<int>(is_last_chunk));
    if (state.error) std::rethrow_exception(state.error);
    if (status != XML_STATUS_OK)
      throw Error(std::format("invalid XML: {}", XML_ErrorString(XML_GetErrorCode(parser.get()))));
    if (is_last_chunk) return;
  }
}

}  // namespace ispnmf::io
