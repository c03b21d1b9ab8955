#include "io/documents/detection.hpp"

#include <algorithm>
#include <array>

#include "io/documents/document_columns.hpp"
#include "io/documents/document_reader.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/unsupported.hpp"
#include "io/images/image.hpp"
#include "io/streams/descriptor.hpp"
#include "io/streams/directory.hpp"
#include "io/tables/cells.hpp"

namespace ispnmf::io {
namespace {

/// Returns the lower-case extension of `path`, ignoring a final ".gz".
std::string get_content_extension(const std::filesystem::path& path) {
  return to_lower_case((path.extension() == ".gz" ? path.stem() : path).extension().native());
}

bool is_table_extension(const std::string& extension) {
  return extension == ".csv" || extension == ".tsv" || extension == ".xlsx";
}

bool expects_documents(const InputOptions& options) {
  return !options.text_options.empty() || options.text_model != nullptr;
}

/// Returns whether most of a few evenly spaced files are images.
bool has_mostly_images(const std::filesystem::path& directory, const std::vector<std::string>& names) {
  const Index sample_size = std::min<Index>(std::ssize(names), 32);
  Index image_count = 0;
  for (Index i = 0; i < sample_size; ++i)
    image_count += is_image_file(directory / names[i * std::ssize(names) / sample_size]) ? 1 : 0;
  return 2 * image_count > sample_size;
}

DocumentInput detect_document_directory(const InputOptions& options) {
  const bool is_requested = options.format == kDocumentsFormatKeyword;
  if (!is_requested) {
    const FileProbe probe{options.path, true, {}, options};
    if (!options.format.empty() || kTenxDirectoryFormat.matches_file(probe)) return {};
    reject_unsupported_format(probe);
  }
  std::vector<std::string> names = list_visible_files(options.path);
  // A result, its lock and its checkpoints may be written into the directory.
  std::erase_if(names, [](std::string_view name) {
    name.remove_prefix(name.rfind('/') + 1);
    return name.ends_with(".h5") || name.contains(".h5.");
  });
  if (names.empty() && is_requested) throw Error("the directory contains no documents");
  const auto has_document_extension = [](const std::string& name) {
    return std::ranges::contains(std::array{"", ".txt", ".md", ".rst"}, get_content_extension(name));
  };
  const auto is_image = [&](const std::string& name) { return is_image_file(options.path / name); };
  const bool has_documents =
      is_requested || (expects_documents(options) ? !names.empty() && !has_mostly_images(options.path, names)
                                                  : std::ranges::any_of(names, has_document_extension) &&
                                                        std::ranges::none_of(names, is_image));
  return has_documents ? DocumentInput{DocumentLayout::kDirectory, std::move(names)} : DocumentInput();
}

/// Returns the first lines of `file` that are not blank.
std::vector<std::string> read_leading_lines(const TextFile& file) {
  constexpr std::size_t kLineCount = 64;
  constexpr std::size_t kMaxSampledLength = 1 << 14;
  TextReader reader(file);
  std::vector<std::string> lines;
  while (lines.size() < kLineCount) {
    const std::optional<std::string_view> line = reader.read_next_line();
    if (!line) break;
    if (!trim_whitespace(*line).empty()) lines.emplace_back(line->substr(0, kMaxSampledLength));
  }
  return lines;
}

/// Returns whether at least 30% of the tokens below the first line are numbers. A third of the tokens of
/// triplets are.
bool has_mostly_numbers(std::span<const std::string> lines) {
  Index token_count = 0;
  Index number_count = 0;
  for (std::string line : lines.subspan(lines.size() > 1 ? 1 : 0)) {
    std::ranges::replace_if(
        line, [](char character) { return std::string_view(",;:|\"").contains(character); }, ' ');
    for (const std::string& token : split_tokens(line)) {
      ++token_count;
      number_count += try_parse_number(token) ? 1 : 0;
    }
  }
  return 10 * number_count >= 3 * token_count;
}

/// Returns whether the table in `lines` has the text column, with a cell of several words.
bool has_phrase_column(std::span<const std::string> lines, const InputOptions& options) {
  const char delimiter = find_header_delimiter(lines[0]);
  const Index text_index = find_document_columns(split_cells(lines[0], delimiter), options).text_index;
  return text_index >= 0 && std::ranges::any_of(lines.subspan(1), [&](const std::string& line) {
           const std::vector<std::string> cells = split_cells(line, delimiter);
           return text_index < std::ssize(cells) && cells[text_index].contains(' ');
         });
}

DocumentLayout detect_document_file(const InputOptions& options) {
  const bool has_text_column = !options.text_column.empty();
  if (options.format == kDocumentsFormatKeyword && !has_text_column) return DocumentLayout::kLines;
  if (options.format == "table" && has_text_column) return DocumentLayout::kTable;
  if (!options.format.empty() && options.format != kDocumentsFormatKeyword) return DocumentLayout::kNone;
  if (!has_text_column && !expects_documents(options)) return DocumentLayout::kNone;
  try {
    const TextFile file = find_document_file(options);
    const std::vector<std::string> lines = read_leading_lines(file);
    if (lines.empty()) return DocumentLayout::kNone;
    const std::string extension =
        get_content_extension(file.member_name.empty() ? options.path.string() : file.member_name);
    const bool starts_with_object =
        lines[0].starts_with('{') && trim_whitespace(std::string_view(lines[0]).substr(1)).starts_with('"');
    if (starts_with_object || extension == ".jsonl" || extension == ".ndjson")
      return DocumentLayout::kJsonLines;
    if (!is_text_table(options.path)) return DocumentLayout::kNone;
    const bool is_table = is_table_extension(extension);
    if (has_text_column || (is_table && has_phrase_column(lines, options))) return DocumentLayout::kTable;
    if (has_mostly_numbers(lines)) return DocumentLayout::kNone;
    return is_table ? DocumentLayout::kTable : DocumentLayout::kLines;
  } catch (const Error&) {
    if (has_text_column) throw;
    return DocumentLayout::kNone;  // the file is binary, or the matrix readers report the same error
  }
}

}  // namespace

DocumentInput detect_documents(const InputOptions& options) {
  std::error_code ignored_error;
  if (access(options.path.c_str(), R_OK) != 0) throw_system_error("read the input");
  if (std::filesystem::is_directory(options.path, ignored_error)) return detect_document_directory(options);
  if (!std::filesystem::is_regular_file(options.path, ignored_error)) return {};
  return {detect_document_file(options)};
}

std::string suggest_document_options(const InputOptions& options) {
  if (!expects_documents(options) || !options.format.empty()) return "";
  const std::string extension = get_content_extension(options.path);
  if (is_table_extension(extension)) return "the file is read as a matrix; for documents, pass --text-column";
  return extension == ".txt"
             ? "the file is read as a matrix; for a document on each line, pass --format documents"
             : "";
}

}  // namespace ispnmf::io
