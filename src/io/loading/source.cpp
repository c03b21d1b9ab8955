#include "io/loading/source.hpp"

#include <format>

#include <algorithm>

#include "io/streams/text.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::io {

Source make_dense_source(DenseArrayReader array_reader, bool is_column_major) {
  Source source{.element_type = array_reader.element_type,
                .row_count = is_column_major ? array_reader.column_count : array_reader.row_count,
                .column_count = is_column_major ? array_reader.row_count : array_reader.column_count,
                .stored_count = array_reader.row_count * array_reader.column_count,
                .is_column_major = is_column_major};
  source.storage = std::move(array_reader);
  return source;
}

Source make_compressed_source(CompressedStorage matrix, Index row_count, Index column_count,
                              bool is_column_major) {
  for (const DenseArrayReader* array_reader : {&matrix.row_offsets, &matrix.indices, &matrix.values}) {
    if (array_reader->column_count != 1)
      throw Error(array_reader->name + " is not a one-dimensional numeric array");
  }
  if (matrix.indices.row_count != matrix.values.row_count ||
      matrix.row_offsets.row_count - 1 != (is_column_major ? column_count : row_count)) {
    throw Error(
        std::format("inconsistent sparse matrix: shape {} x {}, {} values, {} indices, and {} offsets in {}",
                    row_count, column_count, matrix.values.row_count, matrix.indices.row_count,
                    matrix.row_offsets.row_count, matrix.row_offsets.name));
  }
  Source source{.element_type = matrix.values.element_type,
                .row_count = row_count,
                .column_count = column_count,
                .stored_count = matrix.values.row_count,
                .is_column_major = is_column_major};
  source.storage = std::move(matrix);
  return source;
}

Source make_nd_array_source(std::shared_ptr<Stream> stream, Index offset, NumberType type,
                            const std::vector<Index>& shape, bool is_column_major) {
  if (shape.empty()) throw Error("the array has 0 dimensions, expected a matrix");
  const bool is_image_stack = shape.size() == 3 || (shape.size() == 4 && shape[3] == 1);
  if (is_column_major && shape.size() > 2 && !is_image_stack)
    throw Error("an array of more than three dimensions must be in C order; save np.ascontiguousarray of it");
  const Index inner_size = compute_checked_product(std::span(shape).subspan(1));
  Source source = make_dense_source(
      open_raw_array(std::move(stream), offset, type, is_column_major ? inner_size : shape[0],
                     is_column_major ? shape[0] : inner_size),
      is_column_major);
  if (shape.size() > 2) source.sample_axis = Axis::kRows;
  if (is_image_stack) source.image_shape = {shape[1], shape[2]};
  source.has_column_major_pixels = is_image_stack && is_column_major;
  return source;
}

void read_indices(const DenseArrayReader& array_reader, Range range, Index index_limit,
                  const char* axis_label, std::int32_t* output) {
  array_reader.read_rows(range, output);
  std::uint32_t max_index = 0;  // a negative index wraps to a value above `index_limit`
  for (Index entry_index = 0; entry_index < range.count; ++entry_index)
    max_index = std::max(max_index, static_cast<std::uint32_t>(output[entry_index]));
  if (max_index < index_limit) return;
  const Index invalid_entry_index =
      range.first + (std::find_if(output, output + range.count,
                                  [&](Index index) { return index < 0 || index >= index_limit; }) -
                     output);
  double value = 0;
  array_reader.read_rows({invalid_entry_index, 1}, &value);
  throw Error(std::format("{}[{}] is {}, expected a zero-based index into {} {}", array_reader.name,
                          invalid_entry_index, format_value(value), index_limit, axis_label));
}

void throw_entry_count_error(Index declared_count, Index listed_count) {
  throw Error(std::format("{}the header declares {} entries, but the file lists {}",
                          listed_count < declared_count ? "truncated file: " : "", declared_count,
                          listed_count));
}

std::string format_candidates(const std::vector<MatrixCandidate>& candidates,
                              const std::string& excluded_name) {
  std::vector<std::string> descriptions;
  for (const auto& [name, row_count, column_count] : candidates) {
    if (name != excluded_name)
      descriptions.push_back(std::format("{} ({} x {})", name, row_count, column_count));
  }
  if (descriptions.empty()) return "";
  return std::format("The file {}contains {}; select one with --dataset",
                     excluded_name.empty() ? "" : "also ", join_values(descriptions, ", "));
}

std::string select_candidate(const std::vector<MatrixCandidate>& candidates,
                             const std::string& requested_name,
                             const std::vector<std::string>& default_names) {
  for (const std::string& name : requested_name.empty() ? default_names : std::vector{requested_name}) {
    if (std::ranges::contains(candidates, name, &MatrixCandidate::name)) return name;
  }
  const std::string candidate_list =
      candidates.empty() ? "The file contains no matrix" : format_candidates(candidates);
  if (!requested_name.empty())
    throw Error(std::format("there is no two-dimensional numeric matrix named {}. {}", requested_name,
                            candidate_list));
  if (candidates.empty()) throw Error("the file contains no two-dimensional numeric matrix");
  const auto is_matrix = [](const MatrixCandidate& candidate) {
    return std::min(candidate.row_count, candidate.column_count) > 1;
  };
  if (candidates.size() == 1) return candidates[0].name;
  if (std::ranges::count_if(candidates, is_matrix) == 1)
    return std::ranges::find_if(candidates, is_matrix)->name;
  throw Error("ambiguous input: no matrix has a default name. " + candidate_list);
}

std::vector<std::string> list_vector_names(const std::vector<MatrixCandidate>& candidates) {
  std::vector<std::string> names;
  for (const auto& [name, row_count, column_count] : candidates) {
    if (std::min(row_count, column_count) == 1) names.push_back(name);
  }
  return names;
}

std::string find_default_labels(const std::vector<MatrixCandidate>& candidates) {
  for (const auto& [name, row_count, column_count] : candidates) {
    const std::string lower_case_name = to_lower_case(name);
    const bool has_label_name = lower_case_name == "gnd" || lower_case_name == "y" ||
                                lower_case_name.ends_with("label") || lower_case_name.ends_with("labels");
    if (has_label_name && std::min(row_count, column_count) == 1) return name;
  }
  return "";
}

}  // namespace ispnmf::io
