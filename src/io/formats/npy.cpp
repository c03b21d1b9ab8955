#include "io/formats/npy.hpp"

#include <format>

#include <charconv>
#include <cstring>

#include "io/formats/formats.hpp"
#include "io/streams/text.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Returns the suffix of `header` that starts at the value of `key`.
std::string_view find_npy_value(std::string_view header, const std::string& key) {
  const auto colon_index = header.find(':', header.find(key));
  if (colon_index == std::string_view::npos) throw Error("corrupt .npy header: missing key " + key);
  return trim_whitespace(header.substr(colon_index + 1));
}

std::vector<Index> parse_npy_shape(std::string_view tuple) {
  std::vector<Index> shape;
  tuple = tuple.substr(0, tuple.find(')'));
  for (const char* cursor = tuple.begin(); cursor < tuple.end();) {
    if (std::string_view("(, L").contains(*cursor)) {
      ++cursor;
      continue;
    }
    const auto [number_end, parse_error] = std::from_chars(cursor, tuple.end(), shape.emplace_back());
    if (parse_error != std::errc() || shape.back() < 0)
      throw Error("corrupt .npy header: invalid shape " + format_excerpt(tuple));
    cursor = number_end;
  }
  return shape;
}

Source open_npy(const OpenRequest& request) {
  const NpyArray array(open_stream(request.path));
  if (request.read_target != ReadTarget::kLabels || array.get_shape().size() != 1) return array.make_source();
  return {.read_labels = [array](const std::string&) { return array.read_list(); }};
}

}  // namespace

NpyArray::NpyArray(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {
  std::string preamble(8, '\0');
  stream_->read_exact_bytes(0, preamble);
  if (!preamble.starts_with(kNpyMagic)) throw Error("not a NumPy array: the .npy magic string is missing");
  const NumberType length_type{'u', preamble[6] == 1 ? 2 : 4};
  Index header_length = 0;
  open_raw_array(stream_, 8, length_type, 1, 1, /*is_at_stream_end=*/false).read_rows({0, 1}, &header_length);
  if (header_length > Index{1} << 20)
    throw Error(
        std::format("corrupt .npy header: its length of {} bytes exceeds the limit of 1 MB", header_length));
  std::string header(header_length, '\0');
  stream_->read_exact_bytes(8 + length_type.byte_count, header);
  data_offset_ = 8 + length_type.byte_count + header_length;

  const std::string_view type = find_npy_value(header, "descr");
  dtype_description_ = type.substr(0, type.find(','));
  type_ = {'V', 0};
  if (type.size() > 3 && !type.starts_with('[')) {  // such as '<f4'
    type_ = {type[2] == 'b' ? 'u' : type[2], 0, type[1] == '>'};
    std::from_chars(type.begin() + 3, type.end(), type_.byte_count);
  }
  is_fortran_order_ = find_npy_value(header, "fortran_order").starts_with("True");
  shape_ = parse_npy_shape(find_npy_value(header, "shape"));
}

void NpyArray::check_numeric_type() const {
  if (type_.kind == 'c') throw_complex_type_error("the array");
  if (!is_numeric())
    throw Error(std::format("unsupported dtype {}; save an array of integers or floats",
                            format_excerpt(dtype_description_)));
}

Source NpyArray::make_source() const {
  check_numeric_type();
  return make_nd_array_source(stream_, data_offset_, type_, shape_, is_fortran_order_);
}

DenseArrayReader NpyArray::open_flat_array(std::string name) const {
  check_numeric_type();
  DenseArrayReader array_reader =
      open_raw_array(stream_, data_offset_, type_, compute_checked_product(shape_), 1);
  array_reader.name = std::move(name);
  return array_reader;
}

List NpyArray::read_list() const {
  constexpr Index kMaxStringLength = 1 << 16;
  const bool is_string = (type_.kind == 'S' || type_.kind == 'U') && type_.byte_count > 0 &&
                         type_.byte_count <= kMaxStringLength;
  if (!is_string) return open_flat_array("").read_list();
  const NumberType character_type{'u', type_.kind == 'U' ? 4 : 1, type_.is_big_endian};
  const DenseArrayReader array_reader = open_raw_array(stream_, data_offset_, character_type,
                                                       compute_checked_product(shape_), type_.byte_count);
  std::vector<std::string> strings;
  std::vector<std::int32_t> code_points(array_reader.column_count);
  for (Index row = 0; row < array_reader.row_count; ++row) {
    array_reader.read_rows({row, 1}, code_points.data());
    const auto end = std::ranges::find(code_points, 0);
    strings.push_back(type_.kind == 'S' ? std::string(code_points.begin(), end)
                                        : to_utf8({code_points.begin(), end}));
  }
  return strings;
}

const Format kNpyFormat{
    "NumPy", [](const FileProbe& probe) { return probe.leading_bytes.starts_with(kNpyMagic); }, open_npy};

}  // namespace ispnmf::io
