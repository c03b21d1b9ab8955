#include "io/formats/matlab5.hpp"

#include <matio.h>
#include <format>

#include <array>
#include <boost/locale/encoding_utf.hpp>

#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kMatHeaderSize = 128;

}  // namespace

NumberType decode_matlab_type(Index type_code, bool is_big_endian) {
  const std::map<Index, NumberType> types{
      {MAT_T_INT8, {'i', 1}},  {MAT_T_UINT8, {'u', 1}},  {MAT_T_INT16, {'i', 2}},  {MAT_T_UINT16, {'u', 2}},
      {MAT_T_INT32, {'i', 4}}, {MAT_T_UINT32, {'u', 4}}, {MAT_T_SINGLE, {'f', 4}}, {MAT_T_DOUBLE, {'f', 8}},
      {MAT_T_INT64, {'i', 8}}, {MAT_T_UINT64, {'u', 8}}};
  if (!types.contains(type_code))
    throw Error(std::format("corrupt file: {} is not a numeric MAT-file type code", type_code));
  return {types.at(type_code).kind, types.at(type_code).byte_count, is_big_endian};
}

std::vector<std::string> split_character_matrix(const std::u16string& code_units, Index row_count) {
  if (code_units.empty() || row_count < 1) return {};
  std::vector<std::u16string> rows(std::min(row_count, std::ssize(code_units)));
  for (std::size_t index = 0; index < code_units.size(); ++index)
    rows[index % rows.size()] += code_units[index];
  std::vector<std::string> strings;
  strings.reserve(rows.size());
  for (const std::u16string& row : rows)
    strings.push_back(boost::locale::conv::utf_to_utf<char>(row.substr(0, row.find_last_not_of(u' ') + 1)));
  return strings;
}

Level5File::Level5File(std::filesystem::path path) : path_(std::move(path)) {
  const std::shared_ptr<Stream> file = open_raw_stream(path_);
  is_big_endian_ = file->read_string(kMatHeaderSize - 2, 2) == "MI";
  for (Index offset = kMatHeaderSize; offset < file->get_size_bound();) {
    const DataElement variable = read_element(file, offset);
    if (variable.data_range.end() > file->get_size_bound())
      throw Error(std::format("truncated file: a variable ends at byte {}, but the file has {} bytes",
                              variable.data_range.end(), file->get_size_bound()));
    if (variable.type != MAT_T_MATRIX && variable.type != MAT_T_COMPRESSED) break;
    if (variable.data_range.count > 0) {
      constexpr Index kMaxNameLength = 4096;
      const DataElement name = read_name_element(offset);
      variable_offsets_[name.stream->read_string(name.data_range.first,
                                                 std::min(name.data_range.count, kMaxNameLength))] = offset;
    }
    offset = std::max(variable.data_range.end(), offset + 8);
  }
}

Level5File::DataElement Level5File::read_element(const std::shared_ptr<Stream>& stream, Index offset) const {
  const auto read_uint32 = [&](Index byte_offset) {
    Index value = 0;
    std::array<char, 4> bytes{};
    stream->read_exact_bytes(byte_offset, bytes);
    convert_numbers({'u', 4, is_big_endian_}, bytes.data(), 1, &value);
    return value;
  };
  const Index type = read_uint32(offset);
  if (type >> 16 != 0)
    return {stream, type & UINT16_MAX, {offset + 4, type >> 16}, offset + 8};  // small data element
  const Index length = read_uint32(offset + 4);
  return {stream, type, {offset + 8, length}, offset + 8 + round_up(length, 8)};
}

Level5File::DataElement Level5File::read_name_element(Index variable_offset) const {
  DataElement variable = read_element(open_raw_stream(path_), variable_offset);
  if (variable.type == MAT_T_COMPRESSED)
    variable = read_element(open_zlib_stream(variable.stream, variable.data_range.first), 0);
  const DataElement flags = read_element(variable.stream, variable.data_range.first);
  return read_next_element(read_next_element(flags));  // skips the dimensions element
}

DenseArrayReader Level5File::open_numeric_array(const DataElement& data_element, const std::string& name,
                                                Index row_count, Index column_count) const {
  const NumberType type = decode_matlab_type(data_element.type, is_big_endian_);
  if (compute_checked_product(std::array{row_count, column_count, type.byte_count}) >
      data_element.data_range.count)
    throw Error(std::format("corrupt file: {} declares {} values of type {}, but its data has {} bytes", name,
                            row_count * column_count, type.get_name(), data_element.data_range.count));
  DenseArrayReader array_reader = open_raw_array(data_element.stream, data_element.data_range.first, type,
                                                 row_count, column_count, /*is_at_stream_end=*/name != "jc");
  array_reader.name = name;
  return array_reader;
}

Source Level5File::open_variable(const MatrixCandidate& variable, bool is_sparse) const {
  if (!variable_offsets_.contains(variable.name))
    throw Error("corrupt file: no data element for the variable " + variable.name);
  const Index offset = variable_offsets_.at(variable.name);
  const DataElement first_element = read_next_element(read_name_element(offset));
  if (!is_sparse)
    return make_dense_source(
        open_numeric_array(first_element, variable.name, variable.column_count, variable.row_count),
        /*is_column_major=*/true);

  // The column offsets are stored between the row indices and the values. They are cached in memory so that
  // no stream seeks backward.
  const DataElement offset_element = read_next_element(read_next_element(read_name_element(offset)));
  const auto column_offsets = std::make_shared<Buffer<double>>();
  const DenseArrayReader column_offset_reader =
      open_numeric_array(offset_element, "jc", variable.column_count + 1, 1);
  column_offsets->resize(column_offset_reader.row_count);
  column_offset_reader.read_rows({0, column_offset_reader.row_count}, column_offsets->data());
  Index stored_count = 0;
  make_memory_array("jc", column_offsets, column_offsets->data(), column_offset_reader.row_count, 1)
      .read_rows({variable.column_count, 1}, &stored_count);
  DataElement value_element = read_next_element(offset_element);
  if (value_element.data_range.count == stored_count)
    value_element.type =
        value_element.type == MAT_T_INT8 ? MAT_T_INT8 : MAT_T_UINT8;  // MATLAB mistags logical data
  return make_compressed_source(
      {make_memory_array("jc", column_offsets, column_offsets->data(), column_offset_reader.row_count, 1),
       open_numeric_array(first_element, "ir", stored_count, 1),
       open_numeric_array(value_element, "data", stored_count, 1)},
      variable.row_count, variable.column_count, /*is_column_major=*/true);
}

}  // namespace ispnmf::io
