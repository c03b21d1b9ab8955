#include "io/documents/document_columns.hpp"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/strings.hpp"
#include "io/loading/labels.hpp"
#include "io/tables/cells.hpp"

namespace ispnmf::io {
namespace {

Index find_named_column(const std::vector<std::string>& column_names, const std::string& name) {
  auto column = std::ranges::find(column_names, name);
  if (column == column_names.end())
    column = std::ranges::find(column_names, to_lower_case(name), to_lower_case);
  return name.empty() || column == column_names.end() ? -1 : column - column_names.begin();
}

}  // namespace

char find_header_delimiter(std::string_view line) {
  return std::ranges::max(std::string_view(",\t;|"), {},
                          [&](char delimiter) { return split_cells(line, delimiter).size(); });
}

std::string get_text_column_name(const InputOptions& options) {
  if (!options.text_column.empty()) return options.text_column;
  return get_attribute<std::string>(options.text_model ? options.text_model->settings : Attributes(),
                                    "text-column", "text");
}

DocumentColumns find_document_columns(const std::vector<std::string>& column_names,
                                      const InputOptions& options) {
  DocumentColumns columns{.text_index = find_named_column(column_names, get_text_column_name(options)),
                          .label_index = find_named_column(column_names, options.labels)};
  for (const char* name : {"id", "name", "filename", "file"}) {
    if (columns.name_index < 0) columns.name_index = find_named_column(column_names, name);
  }
  if (columns.label_index < 0 && (options.labels.empty() || options.labels == "labels")) {
    const auto column = std::ranges::find_if(column_names, is_label_column_name);
    if (column != column_names.end()) columns.label_index = column - column_names.begin();
  }
  return columns;
}

std::string describe_missing_text_column(const std::vector<std::string>& column_names,
                                         const InputOptions& options) {
  constexpr Index kMaxListedCount = 20;
  return std::format(
      "there is no column {}, only {}{}; select the documents with --text-column",
      format_excerpt(get_text_column_name(options)),
      join_values(column_names | std::views::take(kMaxListedCount) | std::views::transform(format_excerpt),
                  ", "),
      std::ssize(column_names) > kMaxListedCount ? " and more" : "");
}

}  // namespace ispnmf::io
