#include <format>

#include <list>
#include <ostream>
#include <ranges>

#include "io/export/export.hpp"
#include "io/export/png.hpp"
#include "io/store/atomic_write.hpp"
#include "io/store/output_lock.hpp"
#include "io/store/stored_result.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::io {
namespace {

/// Returns `text` quoted for CSV. An apostrophe prefix prevents a spreadsheet from evaluating it as a
/// formula.
std::string escape_csv_field(const std::string& text) {
  const std::size_t first_nonblank_index = text.find_first_not_of(' ');
  const bool is_formula = first_nonblank_index != std::string::npos &&
                          std::string_view("=+-@\t\r\n").contains(text[first_nonblank_index]);
  if (!is_formula && text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted_text = is_formula ? "\"'" : "\"";
  for (const char character : text) quoted_text.append(character == '"' ? 2 : 1, character);
  return quoted_text + '"';
}

/// Returns the shortest representation of `value` that round-trips in the stored precision.
std::string format_stored_number(double value, bool is_single_precision) {
  return is_single_precision ? format_value(static_cast<float>(value)) : format_value(value);
}

void write_matrix_table(std::ostream& output_stream, const StoredResult& result, const std::string& name) {
  const std::vector<std::string> names =
      name == "W" ? result.read_feature_names() : result.read_sample_names();
  const std::vector<Index> shape = h5::get_shape(result.open_object(name));
  const bool is_single_precision = h5::get_type_name(result.open_object(name)) == "float32";
  output_stream << (name == "W" ? "feature" : "sample");
  for (const std::string& heading : result.read_component_names(shape.at(1)))
    output_stream << ',' << escape_csv_field(heading);
  output_stream << '\n';
  result.for_each_row_block(name, {0, shape[0]}, [&](Range row_range, const std::vector<double>& values) {
    std::string text;
    for (Index row = 0; row < row_range.count; ++row) {
      text.append(escape_csv_field(names.at(row_range.first + row)));
      for (const double value : std::span(values).subspan(row * shape[1], shape[1]))
        text.append(",").append(format_stored_number(value, is_single_precision));
      text.push_back('\n');
    }
    output_stream.write(text.data(), std::ssize(text));
  });
}

void write_sample_table(std::ostream& output_stream, const StoredResult& result) {
  std::vector<std::vector<std::string>> columns;
  output_stream << "sample";
  for (const auto& [name, column] : StoredResult::kSampleColumns) {
    if (!result.has_object(name)) continue;
    output_stream << ',' << column;
    const List list = result.read_list(name);
    columns.push_back(format_list(list));
    if (!std::holds_alternative<std::vector<std::string>>(list)) continue;
    for (std::string& text : columns.back()) text = escape_csv_field(text);
  }
  output_stream << '\n';
  for (const auto& [sample, name] : std::views::enumerate(result.read_sample_names())) {
    output_stream << escape_csv_field(name);
    for (const std::vector<std::string>& column : columns) output_stream << ',' << column.at(sample);
    output_stream << '\n';
  }
}

/// Writes column `component_index` of H in the shape of the scene, as PNG or as CSV without headings.
void write_abundance_map(std::ostream& output_stream, const StoredResult& result, Index component_index,
                         bool is_image) {
  const std::vector<Index> shape = result.read_scene_shape();
  const h5::Handle coefficients = result.open_object("H");
  Vector<double> values(result.get_sample_count());
  h5::read_rectangle(coefficients, {0, values.size()}, {component_index, 1}, h5::get_native_type<double>(),
                     values.data());
  if (is_image) {
    output_stream << encode_heat_map(values, shape[0], shape[1], values.minCoeff() < 0);
    return;
  }
  const bool is_single_precision = h5::get_type_name(coefficients) == "float32";
  for (Index j = 0; j < values.size(); ++j)
    output_stream << format_stored_number(values[j], is_single_precision)
                  << ((j + 1) % shape[1] == 0 ? '\n' : ',');
}

}  // namespace

std::vector<std::filesystem::path> export_tables(const parallel::Communicator& comm, const ExportPlan& plan) {
  std::vector<std::filesystem::path> paths{plan.target_path / "samples.csv"};
  std::vector<std::filesystem::path> stale_paths;  // files that only another result has
  Index map_count = 0;
  comm.run_and_propagate_errors([&] {
    const StoredResult result(plan.result_path);
    for (const std::string name : {"W", "H", "embedding"})
      (result.has_object(name) ? paths : stale_paths).push_back(plan.target_path / (name + ".csv"));
    if (!result.read_scene_shape().empty())
      map_count = result.get_column_count("H", result.get_sample_count());
  });
  std::map<std::filesystem::path, Index> map_indices;
  const auto get_map_path = [&](Index k, const char* extension) {
    return plan.target_path / std::format("map_{}.{}", k, extension);
  };
  const auto has_earlier_map = [&](Index k) {
    std::error_code ignored_error;
    return comm.reduce_any(comm.is_root() && exists(get_map_path(k, "png"), ignored_error) &&
                           exists(get_map_path(k, "csv"), ignored_error));
  };
  for (Index k = 0; k < map_count || has_earlier_map(k); ++k) {
    for (const char* extension : {"png", "csv"}) {
      (k < map_count ? paths : stale_paths).push_back(get_map_path(k, extension));
      map_indices[get_map_path(k, extension)] = k;
    }
  }
  comm.run_on_root([&] {
    std::error_code directory_error;
    std::filesystem::create_directory(plan.target_path, directory_error);
    if (directory_error) {
      throw InputError(std::format("cannot create the directory {} for the CSV files: {}",
                                   plan.target_path.string(), directory_error.message()));
    }
  });
  std::list<OutputLock> output_locks;
  for (const std::filesystem::path& path : std::array{paths, stale_paths} | std::views::join)
    output_locks.emplace_back(comm, path, plan.input_paths).check_output_absent(plan.can_overwrite);
  comm.run_on_root([&] {
    const StoredResult result(plan.result_path);
    write_files_atomically(paths, [&](const std::filesystem::path& path, std::ostream& output_stream) {
      if (map_indices.contains(path))
        return write_abundance_map(output_stream, result, map_indices.at(path), path.extension() == ".png");
      path.stem() == "samples" ? write_sample_table(output_stream, result)
                               : write_matrix_table(output_stream, result, path.stem());
    });
    for (const std::filesystem::path& path : stale_paths) {
      if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error("remove " + path.string());
    }
  });
  return paths;
}

}  // namespace ispnmf::io
