#include <algorithm>
#include <cmath>
#include <format>
#include <unordered_map>

#include "io/formats/line_entries.hpp"
#include "io/formats/triplet_layout.hpp"
#include "io/tables/cells.hpp"
#include "io/tables/selection.hpp"

// Ratings and long tables: each line has a row key, a column key and a value. Each process reads the keys,
// and then the entries of its partition.
namespace ispnmf::io {
namespace {

/// Numbers the distinct keys of one axis.
class KeyDictionary {
 public:
  /// Returns the index of `key` in order of first occurrence.
  Index add_key(const std::string& key, Index line_number) {
    if (key.empty()) throw Error("a key is empty");
    const auto [entry, is_new] = indices_.try_emplace(key, std::ssize(keys_));
    if (is_new) {
      keys_.push_back(key);
      line_numbers_.push_back(line_number);
    }
    return entry->second;
  }

  /// Validates the keys, and renumbers them in ascending order if all are numbers.
  void finalize_keys() {
    for (std::size_t index = 0; index < keys_.size(); ++index)
      validate_utf8(keys_[index], line_numbers_[index]);
    const auto get_number = [](const std::string& key) { return try_parse_number(key).value_or(NAN); };
    if (!std::ranges::all_of(keys_, [&](const std::string& key) { return std::isfinite(get_number(key)); }))
      return;
    std::ranges::stable_sort(keys_, {}, get_number);
    for (Index index = 0; index < std::ssize(keys_); ++index) indices_[keys_[index]] = index;
  }

  /// Returns the index of `key`, or -1.
  Index find_key(const std::string& key) const {
    const auto entry = indices_.find(key);
    return entry == indices_.end() ? -1 : entry->second;
  }

  const std::vector<std::string>& get_keys() const { return keys_; }

 private:
  std::unordered_map<std::string, Index> indices_;
  std::vector<std::string> keys_;
  std::vector<Index> line_numbers_;  // of each key's first occurrence
};

class TripletReader {
 public:
  TripletReader(const OpenRequest& request, TripletLayout layout)
      : layout_(std::move(layout)), is_missing_value_allowed_(request.options.reads_missing_as_nan) {
    const bool is_first_scan = request.scan_index.empty();
    std::vector<std::pair<std::int32_t, std::int32_t>> key_pairs;
    TextReader text_reader(request.text);
    for_each_line(text_reader, [&](std::string_view line) {
      line_count_ = text_reader.get_line_number();
      const std::vector<std::string> cells = split_entry(line, line_count_);
      if (cells.empty()) return;
      const Index row = row_keys_.add_key(cells[layout_.columns[0]], line_count_);
      const Index column = column_keys_.add_key(cells[layout_.columns[1]], line_count_);
      inspect_value(cells[layout_.columns[2]]);
      ++entry_count_;
      if (is_first_scan) key_pairs.emplace_back(row, column);
    });
    if (!ambiguous_value_.empty() && !has_unambiguous_decimal_)
      throw Error(std::format(
          "{} may have a decimal or a thousands separator, and no other value disambiguates it; save "
          "the table with commas between cells, decimal points and no thousands separators",
          format_excerpt(ambiguous_value_)));
    std::ranges::sort(key_pairs);
    if (const auto pair = std::ranges::adjacent_find(key_pairs); pair != key_pairs.end())
      throw Error(
          std::format("the keys {} and {} occur together on several lines; keep one line per pair, or pass "
                      "--format table to read each line as a row",
                      format_excerpt(row_keys_.get_keys()[pair->first]),
                      format_excerpt(column_keys_.get_keys()[pair->second])));
    row_keys_.finalize_keys();
    column_keys_.finalize_keys();
    request.scan_index = {entry_count_};
  }

  Index get_line_count() const { return line_count_; }
  Index get_entry_count() const { return entry_count_; }
  const std::vector<std::string>& get_keys(Axis axis) const {
    return (axis == Axis::kRows ? row_keys_ : column_keys_).get_keys();
  }

  void parse_line(std::string_view line, Index line_number, EntryBatch& batch) const {
    const std::vector<std::string> cells = split_entry(line, line_number);
    if (cells.empty()) return;
    batch.add_entry(row_keys_.find_key(cells[layout_.columns[0]]),
                    column_keys_.find_key(cells[layout_.columns[1]]), parse_value(cells[layout_.columns[2]]));
  }

 private:
  /// Returns the cells of `line`, or none if it is empty or above the entries.
  std::vector<std::string> split_entry(std::string_view line, Index line_number) const {
    if (line_number < layout_.first_line_number) return {};
    std::vector<std::string> cells = layout_.split_line(line);
    if (!cells.empty() && std::ssize(cells) != layout_.cell_count)
      throw Error(
          std::format("the row has {} cells, but the other rows have {}", cells.size(), layout_.cell_count));
    return cells;
  }

  double parse_value(const std::string& cell) const {
    if (const std::optional<double> value = try_parse_number(cell, cell.contains(',') ? ',' : '.'))
      return *value;
    if (!cell.empty() && !is_missing_value(cell)) throw Error(format_excerpt(cell) + " is not a number");
    if (is_missing_value_allowed_) return std::nan("");
    throw Error("the value is missing; remove the line, or pass --model nmf --missing nan");
  }

  /// Validates `cell`, and records whether its separator can be a thousands separator.
  void inspect_value(const std::string& cell) {
    const double value = std::abs(parse_value(cell));
    const std::size_t separator_index = cell.find_first_of(".,");
    if (separator_index == std::string::npos || std::isnan(value)) return;
    const char separator = cell[separator_index];
    if (decimal_separator_ != 0 && separator != decimal_separator_)
      throw Error(std::format("{} has the separator '{}', but earlier values have '{}'", format_excerpt(cell),
                              separator, decimal_separator_));
    decimal_separator_ = separator;
    if (value < 1 || value >= 1000 || cell.size() != separator_index + 4 ||
        (separator == '.' && layout_.delimiter != ';')) {
      has_unambiguous_decimal_ = true;
    } else if (ambiguous_value_.empty()) {
      ambiguous_value_ = cell;
    }
  }

  TripletLayout layout_;
  bool is_missing_value_allowed_;
  KeyDictionary row_keys_;
  KeyDictionary column_keys_;
  Index line_count_ = 0;
  Index entry_count_ = 0;
  char decimal_separator_ = 0;
  bool has_unambiguous_decimal_ = false;
  std::string ambiguous_value_;
};

std::string describe_triplet_column(const TripletLayout& layout, std::size_t position) {
  const Index column = layout.columns[position];
  return std::format("column {}{}", column + 1,
                     layout.header.empty() ? "" : " " + format_excerpt(layout.header[column]));
}

/// Throws an Error unless `layout` has exactly three columns that are known to be two keys and a value.
void validate_triplet_layout(const OpenRequest& request, const TripletLayout& layout) {
  // The detection skips the entries that select no column, because the file may be a wide table.
  parse_selection(request.options.drop_columns, layout.header, layout.cell_count, "--drop-columns");
  if (layout.columns.size() < 3)
    throw Error(std::format("triplets require a row key, a column key and a value, got {} columns",
                            layout.columns.size()));
  std::string drop_option;
  for (const Index column : std::span(layout.columns).subspan(3))
    drop_option += std::format("{}{}", drop_option.empty() ? " --drop-columns " : ",", column + 1);
  if (!drop_option.empty() && !request.options.drop_columns.empty())
    drop_option += "," + request.options.drop_columns;
  const bool is_confirmed = !request.options.format.empty() ||
                            evaluate_triplet_evidence(request, layout) == TripletEvidence::kConclusive;
  if (is_confirmed && drop_option.empty()) return;
  if (!request.options.format.empty())
    throw Error(std::format("triplets have 3 columns, got {}; drop the others, as in{}",
                            layout.columns.size(), drop_option));
  throw Error(std::format(
      "the table is ambiguous: {} and {} may be the row and column of the value in {}; if so, pass "
      "--format triplets{}; if each line is a row of the matrix, pass --format table",
      describe_triplet_column(layout, 0), describe_triplet_column(layout, 1),
      describe_triplet_column(layout, 2), drop_option));
}

Source open_triplets(const OpenRequest& request) {
  const std::optional<TripletLayout> detected_layout = detect_triplet_layout(request);
  if (!detected_layout)
    throw Error("triplets require a row key, a column key and a numeric value on each line");
  const TripletLayout& layout = *detected_layout;
  validate_triplet_layout(request, layout);
  if (layout.has_ambiguous_header)
    throw Error(
        std::format("line {} is ambiguous: it may be a header or an entry; pass --header yes or --header no",
                    layout.first_line_number));
  const auto reader = std::make_shared<const TripletReader>(request, layout);
  Source source = make_line_entry_source(
      request.text, reader->get_line_count(), std::bind_front(&TripletReader::parse_line, reader),
      std::ssize(reader->get_keys(Axis::kRows)), std::ssize(reader->get_keys(Axis::kColumns)),
      reader->get_entry_count());
  if (is_sample_key_name(layout.get_column_name(0)) || is_feature_key_name(layout.get_column_name(1))) {
    source.sample_axis = Axis::kRows;
  } else if (is_sample_key_name(layout.get_column_name(1)) ||
             is_feature_key_name(layout.get_column_name(0))) {
    source.sample_axis = Axis::kColumns;
  }
  source.layout_summary =
      std::format("rows named by {}, columns by {}, values in {} from line {}, {}absent pairs as 0",
                  describe_triplet_column(layout, 0), describe_triplet_column(layout, 1),
                  describe_triplet_column(layout, 2), layout.first_line_number,
                  layout.has_timestamps ? "timestamps ignored, " : "");
  source.read_names = [reader](Axis axis) { return List(reader->get_keys(axis)); };
  return source;
}

bool is_triplet_table(const FileProbe& probe) {
  const std::optional<TripletLayout> layout = detect_triplet_layout(probe);
  return layout && evaluate_triplet_evidence(probe, *layout) != TripletEvidence::kNone;
}

}  // namespace

const Format kTripletsFormat{"triplets", is_triplet_table, open_triplets};

}  // namespace ispnmf::io
