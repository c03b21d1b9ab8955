#include "io/store/stored_result.hpp"

#include <format>

#include "io/images/image_shape.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::io {

StoredResult::StoredResult(const std::filesystem::path& path)
    : file_(h5::open_file(path)),
      sample_count_(get_attribute<Index>(h5::read_attributes(file_), "samples", 0)),
      feature_count_(get_attribute<Index>(h5::read_attributes(file_), "features", 0)) {}

List StoredResult::read_list(const std::string& name, Index expected_count) const {
  List items = read_list(name);
  if (has_object(name) && count_items(items) != expected_count)
    throw Error(std::format("/{} has {} items, expected {}", name, count_items(items), expected_count));
  return items;
}

std::vector<double> StoredResult::read_numbers(const std::string& name,
                                               std::optional<Index> expected_count) const {
  List items = expected_count ? read_list(name, *expected_count) : read_list(name);
  if (const auto* integers = std::get_if<std::vector<Index>>(&items))
    return {integers->begin(), integers->end()};
  if (auto* reals = std::get_if<std::vector<double>>(&items)) return std::move(*reals);
  throw Error(std::format("/{} contains strings, expected numbers", name));
}

Attributes StoredResult::read_attributes(const std::string& name) const {
  return has_object(name) ? h5::read_attributes(open_object(name)) : Attributes();
}

Index StoredResult::get_column_count(const std::string& name, Index expected_row_count) const {
  if (!has_object(name)) return 0;
  const std::vector<Index> shape = h5::get_shape(open_object(name));
  if (shape.size() != 2 || shape[0] != expected_row_count) {
    throw Error(std::format("/{} has shape ({}), expected a matrix of {} rows", name,
                            join_values(shape, ", "), expected_row_count));
  }
  return shape[1];
}

Matrix<double> StoredResult::read_selected_rows(const std::string& name, Index expected_row_count,
                                                std::span<const Index> row_indices) const {
  const h5::Handle matrix = open_object(name);
  Matrix<double> values(get_column_count(name, expected_row_count), std::ssize(row_indices));
  for (Index j = 0; j < values.cols(); ++j)
    h5::read_rows(matrix, {row_indices[j], 1}, h5::get_native_type<double>(), values.col(j).data());
  return values;
}

std::vector<std::string> StoredResult::read_names(const std::string& name, Index expected_count) const {
  std::vector<std::string> strings = format_list(read_list(name));
  while (std::ssize(strings) < expected_count) strings.push_back(std::to_string(strings.size()));
  return strings;
}

std::vector<std::string> StoredResult::read_component_names(Index component_count) const {
  std::vector<std::string> names = format_list(read_list("component_names", component_count));
  while (std::ssize(names) < component_count) names.push_back(std::format("component_{}", names.size()));
  return names;
}

std::vector<Index> StoredResult::read_scene_shape() const {
  const auto shape = get_attribute<std::vector<Index>>(read_attributes("/"), "scene_shape");
  return has_pixel_count(shape, sample_count_) && has_object("H") ? shape : std::vector<Index>();
}

void StoredResult::for_each_row_block(
    const std::string& name, Range row_range,
    const std::function<void(Range, const std::vector<double>&)>& consume_block) const {
  const h5::Handle matrix = open_object(name);
  const Index column_count = h5::get_shape(matrix).at(1);
  const Index rows_per_block = 1 + (Index{1} << 18) / (column_count + 1);
  std::vector<double> values;
  for (Index first_row_index = row_range.first; first_row_index < row_range.end();
       first_row_index += rows_per_block) {
    const Range block_rows = row_range.get_subrange(first_row_index, rows_per_block);
    values.resize(block_rows.count * column_count);
    h5::read_rows(matrix, block_rows, h5::get_native_type<double>(), values.data());
    consume_block(block_rows, values);
  }
}

}  // namespace ispnmf::io
