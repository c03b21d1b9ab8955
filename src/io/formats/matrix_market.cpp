#include "io/formats/matrix_market.hpp"

#include <format>

#include <atomic>
#include <cmath>

#include "io/formats/formats.hpp"
#include "io/streams/pipeline.hpp"
#include "io/streams/text.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

// Matrix Market: a banner, comments, the size line, and then one line per entry ("coordinate") or per value
// in column-major order ("array").
namespace ispnmf::io {
namespace {

std::vector<std::string> read_banner(TextReader& text_reader) {
  std::optional<std::string_view> line = text_reader.read_next_line();
  while (line && trim_whitespace(*line).empty()) line = text_reader.read_next_line();
  std::vector<std::string> banner = split_tokens(to_lower_case(line.value_or("")));
  const auto is_one_of = [&](std::size_t token_index,
                             std::initializer_list<std::string_view> allowed_tokens) {
    return std::ranges::contains(allowed_tokens, banner[token_index]);
  };
  if (banner.size() >= 5 && banner[3] == "complex") throw_complex_type_error("the matrix");
  if (banner.size() < 5 || banner[1] != "matrix" || !is_one_of(2, {"coordinate", "array"}) ||
      !is_one_of(3, {"real", "double", "integer", "unsigned-integer", "pattern"}) ||
      !is_one_of(4, {"general", "symmetric", "skew-symmetric", "hermitian"})) {
    throw Error(
        std::format("line {}: expected a banner such as '%%MatrixMarket matrix coordinate real general'",
                    text_reader.get_line_number()));
  }
  return banner;
}

MarketHeader read_market_header(TextReader& text_reader) {
  const std::vector<std::string> banner = read_banner(text_reader);
  MarketHeader header{banner[2] == "coordinate", banner[3] == "pattern", banner[3].ends_with("integer")};
  if (banner[4] != "general") header.symmetry_factor = banner[4] == "skew-symmetric" ? -1 : 1;

  std::optional<std::string_view> line = text_reader.read_next_line();
  while (line && is_market_comment(*line)) line = text_reader.read_next_line();
  if (!line) throw Error("truncated file: the size line after the banner is missing");
  std::vector<Index> sizes;
  for (const std::string& token : split_tokens(*line)) sizes.push_back(parse_market_size(token));
  if (sizes.size() != (header.is_coordinate ? 3 : 2) || std::ranges::min(sizes) < 0) {
    throw Error(std::format("line {}: invalid size line {}, expected the numbers of rows{}",
                            text_reader.get_line_number(), format_excerpt(*line),
                            header.is_coordinate ? ", columns and entries" : " and columns"));
  }
  header.row_count = sizes[0];
  header.column_count = sizes[1];
  if (header.symmetry_factor != 0 && header.row_count != header.column_count)
    throw Error(
        std::format("a symmetric matrix must be square, got {} x {}", header.row_count, header.column_count));
  header.listed_count = header.is_coordinate ? sizes[2] : compute_checked_product(sizes);
  if (!header.is_coordinate && header.symmetry_factor != 0)
    header.listed_count =
        (header.listed_count - header.row_count) / 2 + (header.symmetry_factor > 0 ? header.row_count : 0);
  header.body_offset = text_reader.get_offset();
  check_listed_count(header, text_reader);
  return header;
}

/// Parses the lines of a TextBlock.
class MarketCursor {
 public:
  MarketCursor(const TextReader& text_reader, const TextBlock& block)
      : text_reader_(text_reader), block_(block), position_(block.begin()) {}

  /// Skips comments and empty lines. Returns false at the end of the block.
  bool seek_next_entry() {
    for (; position_ < block_.end(); ++position_) {
      if (is_digit(*position_)) return true;
      if (*position_ == '%') position_ = std::find(position_, block_.end(), '\n');
      if (*position_ != '\n' && !is_blank(*position_)) return true;
    }
    return false;
  }

  double parse_value() {
    while (is_blank(*position_)) ++position_;
    double value = 0;
    const char* number_end = parse_number(position_, block_.end(), '.', value);
    if (number_end == nullptr || static_cast<unsigned char>(*number_end) > ' ')
      std::tie(value, number_end) = parse_fortran_value(text_reader_, block_, position_);
    position_ = number_end;
    return value;
  }

  /// Parses a one-based index in [1, extent] and returns it zero-based.
  std::int32_t parse_index(Index extent, const char* axis_label) {
    const char* number_end = position_;
    std::uint64_t integer_value = 0;
    for (; is_digit(*number_end); ++number_end) integer_value = 10 * integer_value + (*number_end - '0');
    if (*number_end == ' ' && number_end - position_ <= 10 &&
        integer_value - 1 < static_cast<std::uint64_t>(extent)) {
      position_ = number_end + 1;
      return static_cast<std::int32_t>(integer_value - 1);
    }
    const double value = parse_value();  // R writes indices such as 1e+05
    if (!(value >= 1 && value <= static_cast<double>(extent) && value == std::floor(value)))
      text_reader_.throw_line_error(block_, position_,
                                    std::format(": the {} index is {}, expected an integer in [1, {}]",
                                                axis_label, format_value(value), extent));
    if (is_blank(*position_)) ++position_;
    return static_cast<std::int32_t>(value) - 1;
  }

  void expect_line_end() {
    while (is_blank(*position_)) ++position_;
    if (*position_ != '\n')
      text_reader_.throw_line_error(block_, position_,
                                    ": the entry has more fields than the banner specifies");
    ++position_;
  }

 private:
  /// Parses a number such as 1.0D+00, and returns it with its end. Throws an Error for any other token.
  [[gnu::noinline]] static std::pair<double, const char*> parse_fortran_value(const TextReader& text_reader,
                                                                              const TextBlock& block,
                                                                              const char* position) {
    if (*position == '\n')
      text_reader.throw_line_error(block, position, ": a number is missing; the file may be truncated");
    const char* end = std::find_if(position, block.end(),
                                   [](char character) { return character == '\n' || is_blank(character); });
    std::string token = to_lower_case({position, end});
    std::ranges::replace(token, 'd', 'e');
    if (const std::optional<double> value = try_parse_number(token)) return {*value, end};
    text_reader.throw_line_error(block, position,
                                 std::format(": {} is not a number", format_excerpt({position, end})));
  }

  const TextReader& text_reader_;
  const TextBlock& block_;
  const char* position_;
};

/// Parses `block` into `batch`. Returns the listed entry count, which excludes mirrored entries.
Index parse_entries(const MarketHeader header, const TextReader& text_reader, const TextBlock& block,
                    EntryBatch& batch) {
  batch.file_offset = block.offset;
  batch.resize(std::ssize(block.bytes) / 2);  // a line has >= 4 bytes and yields <= 2 entries
  Index listed_count = 0;
  Index entry_count = 0;
  const auto add_entry = [&entry_count, row_indices = batch.row_indices.data(),
                          column_indices = batch.column_indices.data(),
                          values = batch.values.data()](std::int32_t row, std::int32_t column, double value) {
    row_indices[entry_count] = row;
    column_indices[entry_count] = column;
    values[entry_count++] = value;
  };
  for (MarketCursor cursor(text_reader, block); cursor.seek_next_entry(); ++listed_count) {
    const std::int32_t i = cursor.parse_index(header.row_count, "row");
    const std::int32_t j = cursor.parse_index(header.column_count, "column");
    const double value = header.is_pattern ? 1 : cursor.parse_value();
    cursor.expect_line_end();
    add_entry(i, j, value);
    if (header.symmetry_factor != 0 && i != j) add_entry(j, i, header.symmetry_factor * value);
  }
  batch.resize(entry_count);
  return listed_count;
}

/// Passes one partition of the file to `sink`. A partition is a byte range or, as gzip has no random access,
/// every `partition_count`-th block.
Index scan_market_partition(const TextFile& file, const MarketHeader& header, int partition_index,
                            int partition_count, const EntrySink& sink) {
  TextReader text_reader(file);
  const bool is_partitioned_by_bytes = text_reader.get_stream().supports_random_access();
  Range byte_range{header.body_offset,
                   std::max<Index>(text_reader.get_stream().get_size_bound() - header.body_offset, 0)};
  if (is_partitioned_by_bytes) byte_range = byte_range.get_partition(partition_index, partition_count);
  text_reader.seek_to_offset(byte_range.first - 1);
  text_reader.read_next_line();  // skips the line that starts in the previous partition

  std::atomic<Index> listed_count = 0;
  using WorkItem = std::pair<TextBlock, EntryBatch>;
  const auto fetch_item = [&](Index item_index, WorkItem& item) {
    Index blocks_to_skip = item_index == 0 ? partition_index : partition_count - 1;
    while (!is_partitioned_by_bytes && blocks_to_skip-- > 0)
      text_reader.read_next_block(item.first, byte_range.end());
    return text_reader.read_next_block(item.first, byte_range.end());
  };
  run_pipeline<WorkItem>(byte_range.count, fetch_item, [&](WorkItem& item) {
    listed_count += parse_entries(header, text_reader, item.first, item.second);
    sink(item.second);
  });
  return listed_count;
}

std::vector<Index> build_value_index(TextReader& text_reader, const MarketHeader& header) {
  std::vector<Index> index_entries;
  Index total_value_count = 0;
  for (TextBlock block; text_reader.read_next_block(block, INT64_MAX);) {
    RecordIndex::add_index_entry(index_entries, block.offset, total_value_count, /*is_forced=*/true);
    // Fast path: count the line feeds. Parse the block only if it has a comment or a line that does not end
    // in a digit.
    const char* bytes = block.begin();
    std::int32_t value_count = 0;
    std::int32_t irregular_count = bytes[0] == '\n' || bytes[0] == '%' ? 1 : 0;
    for (Index offset = 1; offset < std::ssize(block.bytes); ++offset) {
      value_count += static_cast<int>(bytes[offset] == '\n');
      irregular_count +=
          static_cast<int>(bytes[offset] == '%') |
          (static_cast<int>(bytes[offset] == '\n') & static_cast<int>(!is_digit(bytes[offset - 1])));
    }
    if (irregular_count > 0) {
      value_count = 0;
      for (MarketCursor cursor(text_reader, block); cursor.seek_next_entry();
           cursor.expect_line_end(), ++value_count)
        cursor.parse_value();
    }
    total_value_count += value_count;
  }
  RecordIndex::add_index_entry(index_entries, text_reader.get_offset(), total_value_count,
                               /*is_forced=*/true);
  if (total_value_count != header.listed_count)
    throw_entry_count_error(header.listed_count, total_value_count);
  return index_entries;
}

/// Reads the "array" format. The rows of the DenseArrayReader are the columns of the matrix.
struct MarketArrayReader {
  MarketHeader header;
  std::shared_ptr<TextReader> text_reader;
  std::shared_ptr<RecordIndex> record_index;

  /// Returns the row and column of the value at `value_index` in file order.
  std::pair<Index, Index> compute_coordinates(Index value_index) const {
    if (header.symmetry_factor == 0) return {value_index % header.row_count, value_index / header.row_count};
    Index column = 0;
    for (; value_index >= header.row_count - header.get_first_stored_row(column) &&
           column < header.column_count;
         ++column)
      value_index -= header.row_count - header.get_first_stored_row(column);
    return {header.get_first_stored_row(column) + value_index, column};
  }

  template <class T>
  void read_rectangle(Range column_range, Range row_range, T* output) const {
    const auto store_value = [=](Index i, Index j, double value) {
      if (row_range.first <= i && i < row_range.end() && column_range.first <= j && j < column_range.end())
        output[(j - column_range.first) * row_range.count + i - row_range.first] = static_cast<T>(value);
    };
    for (Index j = column_range.first; header.symmetry_factor < 0 && j < column_range.end(); ++j)
      store_value(j, j, 0);
    const Range value_range = header.symmetry_factor != 0 ? Range{0, header.listed_count}
                                                          : Range{column_range.first * header.row_count,
                                                                  column_range.count * header.row_count};
    if (value_range.count == 0) return;
    record_index->for_each_block(value_range, [&](const TextBlock& block, Range block_records) {
      auto [i, j] = compute_coordinates(block_records.first);
      for (MarketCursor cursor(*text_reader, block); cursor.seek_next_entry(); cursor.expect_line_end()) {
        const double value = cursor.parse_value();
        store_value(i, j, value);
        if (header.symmetry_factor != 0) store_value(j, i, header.symmetry_factor * value);
        if (++i == header.row_count) i = header.get_first_stored_row(++j);
      }
    });
  }

  void operator()(Range column_range, Range row_range, OutputPointer target) const {
    visit_floating_point(target, [&](auto* output) { read_rectangle(column_range, row_range, output); });
  }
};

Source open_matrix_market(const OpenRequest& request) {
  const auto text_reader = std::make_shared<TextReader>(request.text);
  const MarketHeader header = read_market_header(*text_reader);
  if (!header.is_coordinate) {
    if (request.scan_index.empty()) request.scan_index = build_value_index(*text_reader, header);
    const MarketArrayReader array_reader{header, text_reader,
                                         std::make_shared<RecordIndex>(text_reader, request.scan_index)};
    return make_dense_source(
        {.row_count = header.column_count,
         .column_count = header.row_count,
         .read_rectangle = array_reader,
         .row_block_size = header.symmetry_factor != 0 ? DenseArrayReader::kFullExtent : 1,
         .column_block_size = DenseArrayReader::kFullExtent},
        /*is_column_major=*/true);
  }
  return make_market_coordinate_source(request.text, header);
}

bool is_matrix_market(const FileProbe& probe) {
  constexpr std::size_t kMaxBannerOffset = 16;
  return to_lower_case(probe.leading_bytes).find("%matrixmarket") < kMaxBannerOffset ||
         probe.path.extension() == ".mtx";
}

}  // namespace

bool is_market_comment(std::string_view line) {
  line = trim_whitespace(line);
  return line.empty() || line.starts_with('%');
}

Index parse_market_size(std::string_view token) {
  const double size = try_parse_number(token).value_or(-1);
  return size >= 0 && size < 0x1p53 && size == std::floor(size) ? static_cast<Index>(size) : -1;
}

void check_listed_count(const MarketHeader& header, const TextReader& text_reader) {
  if (header.listed_count >
      (text_reader.get_stream().get_size_bound() - header.body_offset + 1) / (header.is_coordinate ? 4 : 2))
    throw Error(
        std::format("truncated file: the header declares {} entries, too many for a file of at most {} bytes",
                    header.listed_count, text_reader.get_stream().get_size_bound()));
}

Source make_market_coordinate_source(const TextFile& file, const MarketHeader& header) {
  const auto scan_partition = [header, file](int partition_index, int partition_count,
                                             const EntrySink& sink) {
    return scan_market_partition(file, header, partition_index, partition_count, sink);
  };
  return {.element_type = "float64",
          .row_count = header.row_count,
          .column_count = header.column_count,
          .stored_count = header.listed_count * (header.symmetry_factor != 0 ? 2 : 1),
          .storage = CoordinateStorage{header.listed_count, scan_partition},
          .declares_integers = header.has_integers};
}

const Format kMatrixMarketFormat{"Matrix Market", is_matrix_market, open_matrix_market};

}  // namespace ispnmf::io
