#include "io/streams/text_file.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/strings.hpp"
#include "io/streams/encoding.hpp"
#include "io/streams/workbook.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::io {
namespace {

/// Returns whether the member `name` is a directory, a hidden file or documentation.
bool is_auxiliary_member(const std::string& name) {
  const std::string file_name = to_lower_case(std::filesystem::path(name).filename().string());
  return file_name.empty() || file_name.starts_with('.') || file_name.starts_with("readme") ||
         file_name.starts_with("license") || name.starts_with("__MACOSX/");
}

std::string select_member(const ZipArchive& archive, const std::string& requested_name) {
  constexpr std::size_t kMaxListedCount = 20;
  if (!requested_name.empty() && archive.has_member(requested_name)) return requested_name;
  std::vector<std::string> names = archive.list_members();
  std::erase_if(names, is_auxiliary_member);
  if (names.empty()) throw Error("the zip archive contains no data file");
  if (requested_name.empty() && names.size() == 1) return names[0];
  const auto excerpts = names | std::views::take(kMaxListedCount) | std::views::transform(format_excerpt) |
                        std::ranges::to<std::vector>();
  throw Error(
      std::format("the zip archive contains {}{}; select one table with --dataset, or extract the archive",
                  join_values(excerpts, ", "), names.size() > kMaxListedCount ? " and more" : ""));
}

}  // namespace

TextFile find_text_file(const std::filesystem::path& path, const TextSelection& selection) {
  TextFile file{[path] { return open_stream(path, ContentType::kText); }};
  if (open_raw_stream(path)->read_string(0, kZipSignature.size()) == kZipSignature) {
    const ZipArchive archive(path);
    if (is_workbook(archive)) return read_sheet(archive, selection.sheet);
    file.member_name = select_member(archive, selection.member);
    file.open_contents = [path, name = file.member_name] {
      return ZipArchive(path).open_member(name, ContentType::kText);
    };
  }
  if (!selection.encoding.empty()) {
    file.open_contents = [open_bytes = file.open_contents, encoding = selection.encoding] {
      return open_decoded_stream(open_bytes(), encoding);
    };
  }
  return file;
}

}  // namespace ispnmf::io
