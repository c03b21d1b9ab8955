#include "io/documents/document_text.hpp"

#include <algorithm>
#include <format>

#include "io/streams/encoding.hpp"
#include "text/unicode.hpp"

namespace ispnmf::io {

void validate_document_text(std::string_view contents, Index first_line_number) {
  const auto get_line_number = [&](std::size_t offset) {
    return first_line_number + std::ranges::count(contents.substr(0, offset), '\n');
  };
  if (const std::size_t offset = contents.find('\0'); offset != std::string_view::npos) {
    throw Error(
        std::format("the file is binary: line {} contains a NUL byte; remove the file, or if it is UTF-16 "
                    "text, pass --encoding utf-16le",
                    get_line_number(offset)));
  }
  if (const std::size_t offset = text::find_invalid_utf8(contents); offset != std::string_view::npos) {
    throw Error(
        std::format("line {}: the byte 0x{:02X} is not valid UTF-8; pass the encoding of the documents, such "
                    "as --encoding cp1252, or remove the file if it is binary",
                    get_line_number(offset), static_cast<unsigned char>(contents[offset])));
  }
}

std::string read_document_text(const std::filesystem::path& path, const std::string& encoding) {
  constexpr Index kMaxDocumentSize = Index{1} << 30;
  constexpr Index kMaxChunkSize = Index{1} << 18;
  std::error_code ignored_error;
  if (!std::filesystem::is_regular_file(path, ignored_error))
    throw Error("it is missing, or is not a regular file");
  std::shared_ptr<Stream> stream = open_stream(path, ContentType::kText);
  if (!encoding.empty()) stream = open_decoded_stream(std::move(stream), encoding);
  const Index size_bound = stream->get_size_bound();
  const Index chunk_size = std::min(size_bound, kMaxChunkSize);
  std::string contents = stream->read_string(0, chunk_size);
  const bool is_binary = contents.contains('\0');
  for (Index offset = chunk_size; !is_binary && offset < size_bound && std::ssize(contents) == offset;
       offset += chunk_size) {
    if (offset > kMaxDocumentSize) throw Error("the document exceeds the maximum size of 1 GB");
    contents += stream->read_string(offset, chunk_size);
  }
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF"))
    throw Error("the encoding is UTF-16, expected UTF-8; pass --encoding utf-16");
  validate_document_text(contents);
  return contents;
}

}  // namespace ispnmf::io
