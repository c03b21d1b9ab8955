#include "io/tables/table_dialect.hpp"

#include <format>

#include "io/tables/cells.hpp"
#include "io/tables/sequences.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

/// Returns the delimiter of a line without decimal commas. The formats use tabs, unless a spreadsheet saved
/// them.
char find_line_delimiter(std::string_view line) {
  for (const char delimiter : {'\t', ';', ','}) {
    if (line.contains(delimiter)) return delimiter;
  }
  return ' ';
}

/// Returns the next line that has a non-empty cell, without the trailing empty cells. Its `cells` are empty
/// at the end of the file. The first `max_cell_count` cells are returned.
SampledRow read_preamble_row(TextReader& text_reader, char& delimiter, Index max_cell_count = INT64_MAX) {
  SampledRow row{};
  while (row.cells.empty()) {
    const std::optional<std::string_view> line = text_reader.read_next_line();
    if (!line) break;
    if (line->starts_with("sep=")) continue;
    delimiter = find_line_delimiter(*line);
    row.line_number = text_reader.get_line_number();
    row.cells = split_cells(*line, delimiter, max_cell_count);
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  return row;
}

TableDialect read_gct_preamble(TextReader& text_reader, bool has_metadata) {
  TableDialect dialect{.name = has_metadata ? "GCT 1.3" : "GCT 1.2"};
  const SampledRow dimension_row = read_preamble_row(text_reader, dialect.delimiter);
  const std::vector<double> counts = parse_row_numbers(dimension_row);
  const std::size_t expected_count = has_metadata ? 4 : 2;
  if (counts.size() != expected_count || !are_integers(counts) || std::ranges::min(counts) < 0 ||
      std::ranges::max(counts) > kMaxAxisLength) {
    throw Error(std::format("line 2: expected the {} dimensions of a {} file", expected_count, dialect.name));
  }
  dialect.declared_row_count = static_cast<Index>(counts[0]);
  dialect.annotation_column_count = has_metadata ? 1 + static_cast<Index>(counts[2]) : 2;
  dialect.annotation_row_count = has_metadata ? static_cast<Index>(counts[3]) : 0;
  const SampledRow header = read_preamble_row(text_reader, dialect.delimiter);
  if (const Index expected_width = dialect.annotation_column_count + static_cast<Index>(counts[1]);
      header.get_cell_count() != expected_width) {
    throw Error(std::format("line {}: the header has {} cells, but the GCT dimensions require {}",
                            text_reader.get_line_number(), header.get_cell_count(), expected_width));
  }
  dialect.header = header;
  return dialect;
}

/// Reads the metadata of a GEO series matrix or SOFT data set.
TableDialect read_geo_preamble(TextReader& text_reader) {
  TableDialect dialect{.annotation_column_count = 1};
  while (dialect.name.empty()) {
    SampledRow row = read_preamble_row(text_reader, dialect.delimiter);
    const std::string key = to_lower_case(row.get_cell(0));
    if (row.cells.empty() || key == "!platform_table_begin" || key == "!sample_table_begin") {
      throw Error(
          "this GEO file has no table of all samples; read the series matrix (GSE..._series_matrix.txt.gz) "
          "or "
          "the SOFT data set (GDS....soft.gz), or convert a SOFT family file in Python with "
          "GEOparse.get_GEO(filepath=FILE).pivot_samples('VALUE').to_csv('table.csv')");
    }
    if (key == "!series_matrix_table_begin") {
      dialect.name = "GEO series matrix";
      dialect.end_marker = "!series_matrix_table_end";
    } else if (key == "!dataset_table_begin") {
      dialect.name = "GEO SOFT";
      dialect.end_marker = "!dataset_table_end";
      dialect.value_heading_prefix = "GSM";
    } else if (key.starts_with("!sample_")) {
      dialect.column_annotations.try_emplace(key.substr(1), std::move(row.cells));
    }
  }
  dialect.header = read_preamble_row(text_reader, dialect.delimiter);
  return dialect;
}

/// Returns the dialect that the header with the first cells `cells` identifies, which may be the plain one.
TableDialect identify_header_dialect(const std::vector<std::string>& cells) {
  const auto has_prefix = [&](const std::vector<std::string>& prefix) {
    return cells.size() > prefix.size() && std::ranges::equal(prefix, std::span(cells).first(prefix.size()));
  };
  if (has_prefix({"Geneid", "Chr", "Start", "End", "Strand", "Length"}))
    return {.name = "featureCounts", .annotation_column_count = 6};
  if (has_prefix({"label", "Group", "numOtus"}) || has_prefix({"label", "Group", "numASVs"}))
    return {.name = "mothur",
            .sample_axis = Axis::kRows,
            .names_column = 1,
            .annotation_column_count = 3,
            .has_stacked_tables = true};
  if (has_prefix({"#OTU ID"}) || has_prefix({"#OTUID"}))
    return {.name = "BIOM table", .annotation_column_count = 1};
  return {};
}

}  // namespace

TableDialect read_table_dialect(TextReader& text_reader) {
  constexpr Index kMaxPreambleRowCount = 8;
  constexpr Index kMaxPrefixCellCount = 8;
  const Index start_offset = text_reader.get_offset();
  for (Index row_index = 0; row_index < kMaxPreambleRowCount; ++row_index) {
    const Index row_offset = text_reader.get_offset();
    const Index preceding_line_count = text_reader.get_line_number();
    char delimiter = ' ';
    const SampledRow row = read_preamble_row(text_reader, delimiter, kMaxPrefixCellCount);
    const std::string first_cell = row.get_cell(0);
    if (row.cells.size() == 1 && (first_cell == "#1.2" || first_cell == "#1.3"))
      return read_gct_preamble(text_reader, first_cell == "#1.3");
    if (std::ranges::any_of(
            std::array{"!Series_", "^DATABASE", "^DATASET", "^SERIES", "^SAMPLE", "^PLATFORM"},
            [&](const char* prefix) { return first_cell.starts_with(prefix); }))
      return read_geo_preamble(text_reader);
    if (row_index == 0 && first_cell.starts_with('{') &&
        (first_cell.size() == 1 || first_cell.contains("\":"))) {
      throw Error(
          "the file is JSON, which is not read; convert a BIOM 1.0 file with: biom convert -i FILE -o "
          "table.tsv --to-tsv");
    }
    if (TableDialect dialect = identify_header_dialect(row.cells); !dialect.name.empty()) {
      text_reader.seek_to_offset(row_offset, preceding_line_count);
      dialect.header = read_preamble_row(text_reader, dialect.delimiter);
      return dialect;
    }
  }
  text_reader.seek_to_offset(start_offset);
  const char delimiter = detect_delimiter(text_reader);
  text_reader.seek_to_offset(start_offset);
  return {.delimiter = delimiter};
}

}  // namespace ispnmf::io
