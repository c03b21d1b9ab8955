#include <format>

#include <algorithm>
#include <fstream>

#include "io/export/anndata_elements.hpp"
#include "io/formats/hdf5_objects.hpp"
#include "io/loading/joined_names.hpp"
#include "io/loading/utf8_list.hpp"
#include "io/store/checksum.hpp"
#include "io/store/partial_file.hpp"
#include "io/store/stored_result.hpp"
#include "io/streams/descriptor.hpp"
#include "preprocess/selection.hpp"
#include "workflow/input.hpp"

// A copy of an AnnData file with a result added. Process 0 writes it.
namespace ispnmf::io {
namespace {

/// The data set name of each result matrix, and its path in the copy.
constexpr std::array<std::pair<const char*, const char*>, 4> kAddedMatrices{
    {{"embedding", "obsm/X_ispnmf"},
     {"H", "obsm/ispnmf_H"},
     {"W", "varm/ispnmf_loadings"},
     {"model/batch_basis", "varm/ispnmf_batch_basis"}}};

/// The result's row for each cell and each gene of the original, or -1.
struct ResultRows {
  std::vector<Index> cell_rows;
  std::vector<Index> gene_rows;
};

void validate_original(hid_t file) {
  if (!kAnnDataDialect.matches_file(file) || kMuDataDialect.matches_file(file))
    throw Error("expected an AnnData file (.h5ad)");
  for (const char* group : {"obs", "var", "obsm", "varm", "uns"}) {
    H5L_info_t link{};
    if (H5Lget_info(file, group, &link, H5P_DEFAULT) < 0) continue;
    // A write through an external link would modify another file.
    if (link.type != H5L_TYPE_HARD || !h5::is_group(h5::open_object(file, group)))
      throw Error(
          std::format("/{} is a link, or in the layout of anndata before 0.7; save the file again "
                      "with a current anndata",
                      group));
  }
}

/// Returns the cells of the original, named as `result` names them if the original is one of its joined
/// inputs.
analysis::NamedAxis read_cell_axis(hid_t file, const std::filesystem::path& original_path,
                                   const StoredResult& result, const std::vector<std::string>& result_names) {
  analysis::NamedAxis axis{"the file", format_list(read_frame_index(file, "obs"))};
  axis.length = std::ssize(axis.names);
  const std::vector<std::filesystem::path> paths =
      workflow::list_stored_input_paths(result.read_attributes("/"));
  if (paths.size() < 2) return axis;
  for (const auto& [path, input_name] : std::views::zip(paths, make_input_names(paths))) {
    std::error_code ignored_error;
    if (!std::filesystem::equivalent(path, original_path, ignored_error)) continue;
    const std::vector<std::string> qualified_names = qualify_sample_names(axis, input_name);
    axis.names = analysis::count_shared_names(qualified_names, result_names) > 0
                     ? qualified_names
                     : analysis::rename_repeated_names(axis.names);
  }
  return axis;
}

ResultRows match_result_rows(const ExportPlan& plan, const StoredResult& result, EventHandler& events) {
  const h5::Handle file = h5::open_file(plan.original_path);
  validate_original(file);
  const auto align_items = [&](const std::string& item_name, const analysis::NamedAxis& axis,
                               const analysis::NamedAxis& result_axis) {
    const auto [rows, position_notice] =
        analysis::align_axes(item_name, axis, result_axis, analysis::Coverage::kAny);
    const Index matched_count = axis.length - std::ranges::count(rows, -1);
    if (!position_notice.empty()) events.handle_message(MessageLevel::kInfo, "  " + position_notice);
    events.handle_message(
        item_name == "cell" && matched_count < axis.length ? MessageLevel::kWarning : MessageLevel::kInfo,
        std::format("{} of the {} {}s of {} are in the result", format_count(matched_count),
                    format_count(axis.length), item_name, plan.original_path.string()));
    return rows;
  };
  const auto read_result_axis = [&](const char* list_name, Index length) {
    return analysis::NamedAxis{"the result", format_list(result.read_list(list_name, length)), length};
  };
  const analysis::NamedAxis result_cells = read_result_axis("sample_names", result.get_sample_count());
  ResultRows rows{
      align_items("cell", read_cell_axis(file, plan.original_path, result, result_cells.names), result_cells),
      {}};
  if (!result.has_object("W")) return rows;
  analysis::NamedAxis result_genes = read_result_axis("feature_names", result.get_feature_count());
  result_genes.names = analysis::rename_repeated_names(result_genes.names);
  const std::vector<std::string> gene_names =
      analysis::rename_repeated_names(format_list(read_frame_index(file, "var")));
  if (result.has_object(preprocess::kFeatureIndicesName) &&
      !result.has_object(preprocess::kInputFeatureNamesName)) {
    // The fit selected unnamed genes, so all genes of its input are paired by position.
    const auto input_gene_count =
        get_attribute<Index>(result.read_attributes("model"), preprocess::kInputFeatureCountName);
    rows.gene_rows = align_items("gene", {"the file", gene_names, std::ssize(gene_names)},
                                 {"the result's input", {}, input_gene_count});
    const std::vector<double> selected_genes =
        result.read_numbers(preprocess::kFeatureIndicesName, result_genes.length);
    for (Index& row : rows.gene_rows) {
      const auto match = std::ranges::lower_bound(selected_genes, static_cast<double>(row));
      row = match != selected_genes.end() && *match == static_cast<double>(row)
                ? match - selected_genes.begin()
                : -1;
    }
    return rows;
  }
  rows.gene_rows = align_items("gene", {"the file", gene_names, std::ssize(gene_names)}, result_genes);
  return rows;
}

/// Removes the column `name` of `frame` and, unless `write_column` is empty, adds the one that it writes.
void replace_frame_column(hid_t file, const std::string& frame, const std::string& name,
                          const std::function<void(const std::string& path)>& write_column) {
  const h5::Handle group = h5::open_object(file, frame);
  std::vector<std::string> columns = format_list(h5::read_attribute_list(group, "column-order"));
  std::erase(columns, name);
  h5::remove_link(group, name);
  if (write_column) write_column(frame + "/" + columns.emplace_back(name));
  h5::remove_attribute(group, "column-order");
  h5::write_attribute(group, "column-order", columns);
}

void add_sample_columns(hid_t file, const StoredResult& result, const std::vector<Index>& cell_rows) {
  for (const auto& [dataset_name, column_name] : StoredResult::kSampleColumns) {
    const std::string name = dataset_name;
    if (name == "labels") continue;
    List list = result.read_list(name, result.get_sample_count());
    // A cell that the result lacks is marked as filtered.
    if (name == "model/filtered" && count_items(list) == 0 && std::ranges::contains(cell_rows, -1))
      list = std::vector<Index>(result.get_sample_count());
    std::function<void(const std::string&)> write_column;
    if (count_items(list) > 0)
      write_column = [&](const std::string& path) {
        write_sample_column(file, path, name, select_items(list, cell_rows));
      };
    replace_frame_column(file, "obs", std::string("ispnmf_") + column_name, write_column);
  }
}

/// Writes the `rows` of the matrix `name` of `result`, which has `row_count` rows, to `path`. A row of -1 is
/// zero.
void add_matrix(hid_t file, const std::string& path, const StoredResult& result, const std::string& name,
                Index row_count, const std::vector<Index>& rows) {
  const h5::Handle matrix = result.open_object(name);
  Matrix<double> values(result.get_column_count(name, row_count), row_count);
  h5::read_rows(matrix, {0, row_count}, h5::get_native_type<double>(), values.data());
  Matrix<double> selected_values = Matrix<double>::Zero(values.rows(), std::ssize(rows));
  for (const auto& [j, row] : std::views::enumerate(rows)) {
    if (row >= 0) selected_values.col(j) = values.col(row);
  }
  const h5::Handle type(H5Dget_type(matrix), "read the data set's type");
  h5::write_rows(h5::create_dataset(file, path, type, {std::ssize(rows), values.rows()}),
                 {0, std::ssize(rows)}, h5::get_native_type<double>(), selected_values.data());
  set_encoding(file, path, "array");
}

/// Writes each of `attributes` as an element of the new dictionary `path`.
void add_dictionary(hid_t file, const std::string& path, const Attributes& attributes) {
  set_encoding(file, path, "dict", "0.1.0");
  for (const auto& [name, value] : attributes) {
    const std::string element_path = std::format("{}/{}", path, name);
    const auto write_value = [&]<class V>(const V& item) {
      if constexpr (std::is_same_v<V, std::vector<Index>>) {
        write_array(file, element_path, item);
      } else if constexpr (std::is_same_v<V, std::string>) {
        // A path may have bytes that are not UTF-8, which anndata cannot read.
        h5::write_scalar(file, element_path, std::vector{boost::locale::conv::utf_to_utf<char>(item)});
        set_encoding(file, element_path, "string");
      } else {
        h5::write_scalar(file, element_path, std::vector{item});
        set_encoding(file, element_path, "numeric-scalar");
      }
    };
    std::visit(write_value, value);
  }
}

void add_result(hid_t file, const StoredResult& result, const ResultRows& rows) {
  for (const char* marker : {kExportMarker, kAnnotatedCopyMarker}) h5::remove_attribute(file, marker);
  h5::write_attributes(file, "/", {{kAnnotatedCopyMarker, "ispnmf " ISPNMF_VERSION}});
  for (const char* group : {"obsm", "varm", "uns"}) {
    if (!h5::has_object(file, group)) set_encoding(file, group, "dict", "0.1.0");
  }
  add_sample_columns(file, result, rows.cell_rows);
  std::function<void(const std::string&)> write_selection;
  if (!rows.gene_rows.empty()) {
    write_selection = [&](const std::string& path) {
      const auto is_selected = [](Index row) { return Index{row >= 0}; };
      write_bool_array(file, path,
                       rows.gene_rows | std::views::transform(is_selected) | std::ranges::to<std::vector>());
    };
  }
  replace_frame_column(file, "var", "ispnmf_selected", write_selection);
  for (const auto& [name, path] : kAddedMatrices) {
    h5::remove_link(file, path);
    if (!result.has_object(name)) continue;
    const bool is_per_cell = std::string_view(path).starts_with("obsm");
    add_matrix(file, path, result, name, is_per_cell ? result.get_sample_count() : result.get_feature_count(),
               is_per_cell ? rows.cell_rows : rows.gene_rows);
  }
  h5::remove_link(file, "uns/ispnmf");
  add_dictionary(file, "uns/ispnmf", result.read_attributes("/"));
  add_dictionary(file, "uns/ispnmf/options", result.read_attributes("options"));
  if (result.has_object("component_names"))
    write_array(file, "uns/ispnmf/component_names", result.read_list("component_names"));
}

/// Copies the bytes of `original_path`, but not its permissions, which may forbid writing.
void copy_file_contents(const std::filesystem::path& original_path, const std::filesystem::path& copy_path) {
  std::ofstream output_stream(copy_path, std::ios::binary);
  output_stream << std::ifstream(original_path, std::ios::binary).rdbuf();
  output_stream.close();
  std::error_code ignored_error;
  if (!output_stream || file_size(copy_path, ignored_error) != file_size(original_path, ignored_error))
    throw_system_error("copy " + original_path.string());
}

}  // namespace

void export_annotated_copy(const parallel::Communicator& comm, const ExportPlan& plan, EventHandler& events) {
  const OutputLock output_lock(comm, plan.target_path, plan.input_paths);
  check_replaceable_export(comm, plan, output_lock, kAnnotatedCopyMarker);
  ResultRows rows;
  run_with_error_context<InputError>("--copy-of " + plan.original_path.string(), [&] {
    comm.run_on_root([&] { rows = match_result_rows(plan, StoredResult(plan.result_path), events); });
  });
  run_with_error_context<Error>(plan.target_path.string() + " was not written", [&] {
    comm.run_on_root([&] {
      const PartialFile partial_file(plan.target_path);
      copy_file_contents(plan.original_path, partial_file.get_path());
      const parallel::Communicator serial_comm;
      h5::Handle file = h5::open_file_for_writing(serial_comm, partial_file.get_path());
      add_result(file, StoredResult(plan.result_path), rows);
      file.close_handle();
      append_checksum(serial_comm, partial_file.get_path());
      partial_file.sync_and_rename();
    });
  });
}

}  // namespace ispnmf::io
