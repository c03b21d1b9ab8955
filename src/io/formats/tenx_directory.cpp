#include <format>

#include <algorithm>

#include "io/formats/formats.hpp"
#include "io/loading/feature_types.hpp"
#include "io/streams/descriptor.hpp"
#include "io/tables/cells.hpp"

// Cell Ranger's matrix.mtx (features x barcodes) and its two name lists. The input path is the directory or
// the matrix file. In files from GEO, the three file names share a prefix.
namespace ispnmf::io {
namespace {

struct TenxFiles {
  std::filesystem::path matrix_path;
  std::filesystem::path barcodes_path;
  std::filesystem::path features_path;
};

std::optional<std::string> get_matrix_prefix(const std::filesystem::path& path) {
  const std::string name = path.filename();
  if (name.starts_with('.') || (!name.ends_with("matrix.mtx") && !name.ends_with("matrix.mtx.gz"))) return {};
  return name.substr(0, name.rfind("matrix.mtx"));
}

/// Returns the paths of the three files. The path of a missing file is empty.
TenxFiles find_tenx_files(const std::filesystem::path& path) {
  TenxFiles files;
  if (std::filesystem::is_directory(path)) {
    for (const std::filesystem::path& member_path : std::filesystem::directory_iterator(path)) {
      if (!get_matrix_prefix(member_path)) continue;
      if (!files.matrix_path.empty() &&
          get_matrix_prefix(member_path) != get_matrix_prefix(files.matrix_path))
        throw Error(std::format("the directory contains several matrices; pass the path of one, such as {}",
                                member_path.string()));
      files.matrix_path = files.matrix_path.empty() ? member_path : std::min(files.matrix_path, member_path);
    }
  } else if (get_matrix_prefix(path)) {
    files.matrix_path = path;
  }
  const auto find_sibling_file = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) {
      std::filesystem::path sibling_path =
          files.matrix_path.parent_path() / (get_matrix_prefix(files.matrix_path).value_or("") + name);
      if (!files.matrix_path.empty() && std::filesystem::exists(sibling_path)) return sibling_path;
    }
    return std::filesystem::path();
  };
  files.barcodes_path = find_sibling_file({"barcodes.tsv", "barcodes.tsv.gz"});
  files.features_path = find_sibling_file({"features.tsv", "features.tsv.gz", "genes.tsv", "genes.tsv.gz",
                                           "peaks.bed", "peaks.bed.gz", "motifs.tsv"});
  return files;
}

using TenxCells = std::vector<std::string>;

/// A feature line has an id, a name and a type, or only a name.
std::string get_feature_name(const TenxCells& cells) {
  return cells.size() > 1 ? cells[1] : cells.at(0);
}

std::string get_feature_type(const TenxCells& cells) {
  return cells.size() > 2 ? cells[2] : "";
}

/// Returns "chromosome:start-end", as Cell Ranger names the peak in its .h5 files.
std::string get_peak_name(const TenxCells& cells) {
  return cells.size() > 2 ? std::format("{}:{}-{}", cells[0], cells[1], cells[2]) : cells.at(0);
}

std::string get_barcode(const TenxCells& cells) {
  return cells.at(0);
}

/// Returns `get_item` of the first three cells of each line of a name list.
std::vector<std::string> read_tenx_list(const std::filesystem::path& path,
                                        std::string (*get_item)(const TenxCells&), Index expected_count,
                                        Axis axis) {
  return run_with_error_context<Error>(path.filename(), [&] {
    TextReader text_reader(path);
    std::vector<std::string> names;
    char delimiter = 0;  // detected, as a spreadsheet may have replaced the tab
    for (RowReader row_reader(text_reader, '\t'); row_reader.read_next_row();) {
      if (delimiter == 0) {
        const std::size_t delimiter_index = row_reader.get_text().find_first_of("\t,;");
        delimiter = delimiter_index == std::string_view::npos ? '\t' : row_reader.get_text()[delimiter_index];
      }
      names.push_back(validate_utf8(get_item(split_cells(row_reader.get_text(), delimiter, 3)),
                                    row_reader.get_line_number()));
    }
    if (std::ssize(names) != expected_count) {
      throw Error(std::format(
          "the file lists {} names, but the matrix has {} {}; expected one name per line and no header",
          names.size(), expected_count, get_axis_name(axis)));
    }
    return names;
  });
}

Source open_tenx_directory(const OpenRequest& request) {
  const TenxFiles files = find_tenx_files(request.path);
  if (files.barcodes_path.empty() || files.features_path.empty()) {
    throw Error(
        std::format("{} requires {} in the same directory", files.matrix_path.filename().string(),
                    files.barcodes_path.empty() ? "barcodes.tsv" : "features.tsv, genes.tsv or peaks.bed"));
  }
  OpenRequest matrix_request = request;
  matrix_request.path = files.matrix_path;
  matrix_request.text = find_text_file(files.matrix_path, {});
  const auto open_matrix = [&] { return kMatrixMarketFormat.open_matrix(matrix_request); };
  Source source = request.is_directory
                      ? run_with_error_context<Error>(files.matrix_path.filename(), open_matrix)
                      : open_matrix();
  if (auto* entries = std::get_if<CoordinateStorage>(&source.storage);
      entries != nullptr && request.is_directory) {
    entries->scan_partition = [scan_partition = entries->scan_partition, name = files.matrix_path.filename()](
                                  int partition_index, int partition_count, const EntrySink& sink) {
      return run_with_error_context<Error>(
          name, [&] { return scan_partition(partition_index, partition_count, sink); });
    };
  }
  source.sample_axis = Axis::kColumns;
  const std::string features_name = files.features_path.filename();
  const bool has_peaks = features_name.ends_with(".bed") || features_name.ends_with(".bed.gz");
  source.read_names = [files, has_peaks, row_count = source.row_count,
                       column_count = source.column_count](Axis axis) {
    return axis == Axis::kRows ? read_tenx_list(files.features_path,
                                                has_peaks ? get_peak_name : get_feature_name, row_count, axis)
                               : read_tenx_list(files.barcodes_path, get_barcode, column_count, axis);
  };
  if (has_peaks) return source;
  const std::vector<std::string> types =
      read_tenx_list(files.features_path, get_feature_type, source.row_count, Axis::kRows);
  if (!std::ranges::all_of(types, &std::string::empty))
    select_feature_type(source, types, request.options.feature_type);
  return source;
}

bool is_tenx_directory(const FileProbe& probe) {
  const TenxFiles files = find_tenx_files(probe.path);
  return !(probe.is_directory ? files.matrix_path : files.barcodes_path).empty();
}

std::vector<std::filesystem::path> list_tenx_files(const std::filesystem::path& path) {
  const TenxFiles files = find_tenx_files(path);
  return {files.matrix_path, files.barcodes_path, files.features_path};
}

}  // namespace

const Format kTenxDirectoryFormat{"10x directory", is_tenx_directory, open_tenx_directory, list_tenx_files};

}  // namespace ispnmf::io
