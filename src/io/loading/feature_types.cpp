#include "io/loading/feature_types.hpp"

#include <format>

#include <algorithm>
#include <ranges>
#include <set>

#include "core/strings.hpp"
#include "io/loading/load_ordered.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

/// Keeps the entries whose row (or column, if `are_stored_columns`) has a non-negative item in `new_indices`.
void filter_entries(CoordinateStorage& entries, std::vector<std::int32_t> new_indices,
                    bool are_stored_columns) {
  entries.scan_partition = [scan_partition = entries.scan_partition, new_indices = std::move(new_indices),
                            are_stored_columns](int partition_index, int partition_count,
                                                const EntrySink& sink) {
    return scan_partition(partition_index, partition_count, [&](const EntryBatch& batch) {
      EntryBatch filtered_batch = batch;
      auto& feature_indices = are_stored_columns ? filtered_batch.column_indices : filtered_batch.row_indices;
      auto& sample_indices = are_stored_columns ? filtered_batch.row_indices : filtered_batch.column_indices;
      Index retained_count = 0;
      for (Index entry_index = 0; entry_index < std::ssize(batch.values); ++entry_index) {
        const std::int32_t new_index = new_indices[feature_indices[entry_index]];
        if (new_index < 0) continue;
        feature_indices[retained_count] = new_index;
        sample_indices[retained_count] = sample_indices[entry_index];
        filtered_batch.values[retained_count++] = batch.values[entry_index];
      }
      filtered_batch.resize(retained_count);
      sink(filtered_batch);
    });
  };
}

/// Keeps the rows `indices` (or the columns, if `are_stored_columns`), which must ascend.
void filter_dense_array(DenseArrayReader& array_reader, const std::vector<Index>& indices,
                        bool are_stored_columns) {
  (are_stored_columns ? array_reader.column_count : array_reader.row_count) = std::ssize(indices);
  array_reader.read_rectangle = [read_rectangle = array_reader.read_rectangle, indices, are_stored_columns](
                                    Range row_range, Range column_range, OutputPointer output) {
    const auto get_stored_row = [&](Index row) { return are_stored_columns ? row : indices[row]; };
    const auto get_stored_column = [&](Index column) {
      return are_stored_columns ? indices[column] : column;
    };
    const auto get_stored_range = [](Range range, const auto& map_index) {
      return Range{map_index(range.first), map_index(range.end() - 1) + 1 - map_index(range.first)};
    };
    const Range stored_rows = get_stored_range(row_range, get_stored_row);
    const Range stored_columns = get_stored_range(column_range, get_stored_column);
    visit_floating_point(output, [&]<class T>(T* next_value) {
      Buffer<T> values(stored_rows.count * stored_columns.count);
      read_rectangle(stored_rows, stored_columns, values.data());
      for (Index row = row_range.first; row < row_range.end(); ++row) {
        for (Index column = column_range.first; column < column_range.end(); ++column)
          *next_value++ = values[(get_stored_row(row) - stored_rows.first) * stored_columns.count +
                                 get_stored_column(column) - stored_columns.first];
      }
    });
  };
}

/// Returns the members of `file_types` that `requested_types` selects.
std::set<std::string> resolve_feature_types(const std::set<std::string>& file_types,
                                            const std::string& requested_types) {
  const std::string advice =
      std::format("the file has {}. Pass one to --feature-type, or all", join_values(file_types, ", "));
  if (requested_types == "all") return file_types;
  if (requested_types.empty()) {
    if (file_types.contains("Gene Expression")) return {"Gene Expression"};
    // Without one of Cell Ranger's type names, the column is some other annotation.
    const auto is_capture_type = [](const std::string& type) { return type.ends_with(" Capture"); };
    if (file_types.size() > 1 && std::ranges::any_of(file_types, is_capture_type))
      throw Error("no feature has the default type, Gene Expression; " + advice);
    return file_types;
  }
  std::set<std::string> selected_types;
  for (const auto item : std::views::split(requested_types, ',')) {
    const std::string_view name = trim_whitespace(std::string_view(item));
    const auto type = std::ranges::find(file_types, to_lower_case(name), to_lower_case);
    if (type == file_types.end())
      throw Error(std::format("no feature has the type {}; {}", format_excerpt(name), advice));
    selected_types.insert(*type);
  }
  return selected_types;
}

}  // namespace

void select_features(Source& source, Axis feature_axis, const std::vector<Index>& feature_indices) {
  const Index feature_count = source.get_extent(feature_axis);
  const bool are_stored_columns = source.is_column_major != (feature_axis == Axis::kColumns);
  if (auto* compressed_storage = std::get_if<CompressedStorage>(&source.storage)) {
    source.storage = make_coordinate_storage(*compressed_storage, compute_row_histogram(*compressed_storage),
                                             source.is_column_major ? source.row_count : source.column_count);
  }
  if (auto* entries = std::get_if<CoordinateStorage>(&source.storage)) {
    std::vector<std::int32_t> new_indices(feature_count, -1);
    for (const auto [new_index, feature_index] : std::views::enumerate(feature_indices))
      new_indices[feature_index] = static_cast<std::int32_t>(new_index);
    filter_entries(*entries, std::move(new_indices), are_stored_columns);
  } else {
    filter_dense_array(std::get<DenseArrayReader>(source.storage), feature_indices, are_stored_columns);
  }
  (feature_axis == Axis::kRows ? source.row_count : source.column_count) = std::ssize(feature_indices);
  source.stored_count = std::min(source.stored_count, source.row_count * source.column_count);
  source.read_names = [=, read_names = source.read_names](Axis axis) {
    const List names = read_names(axis);
    return axis == feature_axis && count_items(names) == feature_count ? select_items(names, feature_indices)
                                                                       : names;
  };
}

void select_feature_type(Source& source, const std::vector<std::string>& feature_types,
                         const std::string& requested_types) {
  if (feature_types.empty()) return;
  const Axis feature_axis = get_other_axis(source.sample_axis.value());
  if (std::ssize(feature_types) != source.get_extent(feature_axis))
    throw Error(std::format("the file lists {} feature types, but the matrix has {} {}", feature_types.size(),
                            source.get_extent(feature_axis), get_axis_name(feature_axis)));
  const std::set<std::string> file_types(feature_types.begin(), feature_types.end());
  const std::set<std::string> selected_types = resolve_feature_types(file_types, requested_types);
  if (selected_types == file_types && requested_types.empty()) return;
  std::vector<Index> feature_indices;
  for (const auto [feature_index, type] : std::views::enumerate(feature_types)) {
    if (selected_types.contains(type)) feature_indices.push_back(feature_index);
  }
  source.feature_selection = std::format("the {} of {} features that are {}", feature_indices.size(),
                                         feature_types.size(), join_values(selected_types, " or "));
  if (selected_types != file_types) select_features(source, feature_axis, feature_indices);
}

}  // namespace ispnmf::io
