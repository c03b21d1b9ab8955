#include "io/formats/formats.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "core/strings.hpp"
#include "io/documents/detection.hpp"
#include "io/formats/unsupported.hpp"
#include "io/loading/cube.hpp"
#include "io/streams/descriptor.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kProbeSize = 1024;

struct FormatEntry {
  std::string_view keyword;  ///< the value of --format, whose help lists it
  const Format* format;
  ContentType content_type = ContentType::kBinary;  ///< a text format reads `FileProbe::text`
};

/// The first matching format opens the file. The table format matches any file, and the image format any
/// directory.
const std::array kFormats = std::to_array<FormatEntry>({
    {"10x", &kTenxDirectoryFormat},
    {"images", &kImageDirectoryFormat},
    {"tiff", &kTiffStackFormat},
    {"envi", &kEnviFormat},
    {"npy", &kNpyFormat},
    {"npz", &kNpzFormat},
    {"hdf5", &kHdf5Format},
    {"matlab", &kMatlabFormat},
    {"idx", &kIdxFormat},
    {"mtx", &kMatrixMarketFormat, ContentType::kText},
    {"bag-of-words", &kBagOfWordsFormat, ContentType::kText},
    {"libsvm", &kLibsvmFormat, ContentType::kText},
    {"triplets", &kTripletsFormat, ContentType::kText},
    {"table", &kTableFormat, ContentType::kText},
});

FileProbe probe_file(const InputOptions& options) {
  const std::filesystem::path& path = options.path;
  if (access(path.c_str(), R_OK) != 0) throw_system_error("read the input");
  if (std::filesystem::is_directory(path)) return {path, true, {}, options};
  if (!std::filesystem::is_regular_file(path))
    throw Error(
        "the input is a pipe or a device, but the reader requires a seekable file; save it to a file");
  FileProbe probe{path, false, open_stream(path)->read_string(0, kProbeSize), options};
  if (probe.leading_bytes.empty()) throw Error("the file is empty");
  return probe;
}

/// Sets `probe.text`, and replaces `probe.leading_bytes` with those of the text.
void probe_text(FileProbe& probe) {
  const InputOptions& options = probe.options;
  if (probe.is_directory)
    throw Error(std::format("--format {} requires a file, got a directory", options.format));
  probe.text = find_text_file(probe.path, {options.encoding, options.sheet, options.dataset});
  probe.leading_bytes = probe.text.open_contents()->read_string(0, kProbeSize);
}

/// Returns the first format of `content_type` that matches `probe`, or null.
const FormatEntry* find_matching_format(const FileProbe& probe, ContentType content_type) {
  const auto* match = std::ranges::find_if(kFormats, [&](const FormatEntry& entry) {
    return entry.content_type == content_type && entry.format->matches_file(probe);
  });
  return match == kFormats.end() ? nullptr : match;
}

const FormatEntry& detect_format(FileProbe& probe) {
  reject_unsupported_format(probe);
  if (const FormatEntry* entry = find_matching_format(probe, ContentType::kBinary)) return *entry;
  probe_text(probe);
  reject_unsupported_format(probe);
  return *find_matching_format(probe, ContentType::kText);
}

const FormatEntry& select_requested_format(FileProbe& probe) {
  const std::string& keyword = probe.options.format;
  const auto* entry = std::ranges::find(kFormats, keyword, &FormatEntry::keyword);
  if (entry == kFormats.end()) {
    std::vector<std::string> keywords;
    keywords.reserve(kFormats.size());
    for (const FormatEntry& listed_entry : kFormats) keywords.emplace_back(listed_entry.keyword);
    keywords.emplace_back(kDocumentsFormatKeyword);
    throw Error(std::format("unknown --format {}, expected one of {}", format_excerpt(keyword),
                            join_values(keywords, ", ")));
  }
  if (entry->content_type == ContentType::kText) {
    probe_text(probe);
  } else if (!entry->format->matches_file(probe)) {
    throw Error(
        std::format("the input does not match --format {}; omit the option to detect the format", keyword));
  }
  return *entry;
}

void reject_inapplicable_options(const FileProbe& probe, const FormatEntry& entry) {
  const InputOptions& options = probe.options;
  const bool is_table = entry.format == &kTableFormat;
  const bool has_columns = is_table || entry.format == &kTripletsFormat;
  if ((options.has_header && !has_columns) || (options.has_row_names && !is_table))
    throw Error("--header and --row-names apply only to text tables");
  if ((!options.drop_columns.empty() && !has_columns) || (!options.drop_rows.empty() && !is_table))
    throw Error("--drop-columns and --drop-rows apply only to text tables");
  if (!is_table && (options.decimal_separator || !options.keep_columns.empty() || !options.keep_rows.empty()))
    throw Error("--keep-columns, --keep-rows and --decimal apply only to wide text tables");
  const bool is_sheet = !probe.text.sheet_name.empty();
  if (!options.sheet.empty() && !is_sheet) throw Error("--sheet applies only to .xlsx workbooks");
  std::error_code ignored_error;
  if (!options.encoding.empty() && (entry.content_type != ContentType::kText || is_sheet) &&
      !std::filesystem::is_regular_file(options.labels, ignored_error) &&
      !std::filesystem::is_regular_file(options.batch_key, ignored_error))
    throw Error("--encoding applies only to text inputs and label files");
}

}  // namespace

Source open_source(const InputOptions& options, ReadTarget read_target, std::vector<Index>& scan_index) {
  OpenRequest request{probe_file(options), read_target, scan_index};
  const FormatEntry& entry =
      options.format.empty() ? detect_format(request) : select_requested_format(request);
  reject_inapplicable_options(request, entry);
  Source source = entry.format->open_matrix(request);
  if (options.is_cube()) {
    const bool has_image_files = entry.format == &kTiffStackFormat || entry.format == &kImageDirectoryFormat;
    convert_to_cube(source, options.cube_layout.value(), has_image_files);
  }
  if (source.format.empty()) source.format = entry.format->name;
  if (!request.text.sheet_name.empty())
    source.format += std::format(" in sheet {}", format_excerpt(request.text.sheet_name));
  if (source.dataset.empty()) source.dataset = request.text.member_name;
  source.is_text = entry.content_type == ContentType::kText;
  source.text_encoding = options.encoding;
  return source;
}

bool is_text_table(const std::filesystem::path& path) {
  const InputOptions options{path};
  const FileProbe probe = probe_file(options);
  reject_unsupported_format(probe);
  return find_matching_format(probe, ContentType::kBinary) == nullptr &&
         !kMatrixMarketFormat.matches_file(probe);
}

std::vector<std::filesystem::path> list_member_files(const std::filesystem::path& path) {
  try {
    const InputOptions options{path};
    const FormatEntry* entry = find_matching_format(probe_file(options), ContentType::kBinary);
    if (entry != nullptr && entry->format->list_members != nullptr) return entry->format->list_members(path);
  } catch (const std::exception&) {
    return {};  // open_source reports the error
  }
  return {};
}

}  // namespace ispnmf::io
