#include <format>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ranges>

#include "core/error_context.hpp"
#include "io/formats/formats.hpp"
#include "io/loading/feature_types.hpp"
#include "io/streams/text.hpp"

// ENVI: a raw cube of lines x samples x bands and a text header. Each pixel is a sample, and each band a
// feature. The input path is either file.
namespace ispnmf::io {
namespace {

constexpr auto kEnviDataExtensions = std::to_array<std::string_view>(
    {"", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin", ".sli", ".cube"});

bool has_envi_signature(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return trim_whitespace(bytes.substr(0, bytes.find_first_of("\r\n"))) == "ENVI" && bytes.contains('=');
}

bool is_envi_header(const std::filesystem::path& path) {
  std::error_code ignored_error;
  return std::filesystem::is_regular_file(path, ignored_error) &&
         has_envi_signature(open_raw_stream(path)->read_string(0, 1024));
}

/// Returns the header that `path` is or belongs to, or an empty path.
std::filesystem::path find_envi_header(const std::filesystem::path& path) {
  if (is_envi_header(path)) return path;
  const bool has_data_extension =
      std::ranges::contains(kEnviDataExtensions, to_lower_case(path.extension().native()));
  for (const char* extension : {".hdr", ".HDR"}) {
    if (is_envi_header(path.native() + extension)) return path.native() + extension;
    std::filesystem::path header_path = std::filesystem::path(path).replace_extension(extension);
    if (has_data_extension && is_envi_header(header_path)) return header_path;
  }
  return {};
}

std::filesystem::path find_envi_data(const std::filesystem::path& path) {
  if (!is_envi_header(path)) return path;
  std::vector<std::string> data_paths;
  for (const std::string_view extension : kEnviDataExtensions) {
    const std::filesystem::path data_path = std::filesystem::path(path).replace_extension().concat(extension);
    if (data_path != path && std::filesystem::is_regular_file(data_path)) data_paths.push_back(data_path);
  }
  if (data_paths.size() == 1) return data_paths[0];
  throw Error(
      data_paths.empty()
          ? std::format("the ENVI header has no data file, such as {}.img; pass the data file",
                        path.stem().string())
          : std::format("the ENVI header matches {}; pass one of them", join_values(data_paths, " and ")));
}

/// The "key = value" fields of a header. A value in braces may span lines.
class EnviHeader {
 public:
  explicit EnviHeader(const std::filesystem::path& path) {
    TextReader reader(path);
    std::string* open_value = nullptr;
    while (const std::optional<std::string_view> line = reader.read_next_line()) {
      const std::string_view text = trim_whitespace(line.value());
      const std::size_t separator_index = text.find('=');
      if (text.starts_with(';') || (open_value == nullptr && separator_index == std::string_view::npos))
        continue;
      if (open_value == nullptr) {
        open_value = &fields_[to_lower_case(trim_whitespace(text.substr(0, separator_index)))];
        *open_value = trim_whitespace(text.substr(separator_index + 1));
      } else {
        open_value->append(" ").append(text);
      }
      if (!open_value->starts_with('{') || text.contains('}')) open_value = nullptr;
    }
    if (open_value != nullptr) throw Error("the ENVI header is truncated: a '{' is not closed");
  }

  std::string get_text(const std::string& key) const { return fields_.contains(key) ? fields_.at(key) : ""; }

  Index get_integer(const std::string& key, std::optional<Index> default_value = {}) const {
    if (!fields_.contains(key) && default_value.has_value()) return default_value.value();
    const double value = try_parse_number(get_text(key)).value_or(-1);
    if (value < 0 || value > kMaxAxisLength || value != std::floor(value))
      throw Error(std::format("'{}' in the ENVI header is {}, expected an integer in [0, {}]", key,
                              fields_.contains(key) ? format_excerpt(get_text(key)) : "missing",
                              kMaxAxisLength));
    return static_cast<Index>(value);
  }

  std::vector<std::string> get_items(const std::string& key) const {
    std::vector<std::string> items;
    const std::string text = get_text(key);
    if (!text.starts_with('{')) return items;
    for (const auto item : std::views::split(std::string_view(text).substr(1, text.find('}') - 1), ','))
      items.emplace_back(trim_whitespace(std::string_view(item)));
    if (!items.empty() && items.back().empty()) items.pop_back();
    return items;
  }

  NumberType get_number_type() const {
    const std::map<Index, NumberType> types{{1, {'u', 1}},  {2, {'i', 2}},  {3, {'i', 4}},
                                            {4, {'f', 4}},  {5, {'f', 8}},  {12, {'u', 2}},
                                            {13, {'u', 4}}, {14, {'i', 8}}, {15, {'u', 8}}};
    const Index code = get_integer("data type");
    if (!types.contains(code))
      throw Error(std::format("the ENVI data type {} is not a real number type", code));
    return {types.at(code).kind, types.at(code).byte_count, get_integer("byte order", 0) != 0};
  }

 private:
  std::map<std::string, std::string> fields_;
};

/// Returns a pixels x bands reader of `stored_rows`, which has one row per line and band.
DenseArrayReader reorder_line_interleaved(const DenseArrayReader& stored_rows, Index band_count) {
  const Index width = stored_rows.column_count;
  const auto read_rectangle = [=](Range pixel_range, Range band_range, OutputPointer output) {
    visit_floating_point(output, [&]<class T>(T* next_value) {
      Buffer<T> values(band_range.count * width);
      for (Index pixel = pixel_range.first; pixel < pixel_range.end(); ++pixel) {
        if (pixel == pixel_range.first || pixel % width == 0)
          stored_rows.read_rows({pixel / width * band_count + band_range.first, band_range.count},
                                values.data());
        for (Index band = 0; band < band_range.count; ++band)
          *next_value++ = values[band * width + pixel % width];
      }
    });
  };
  return {"", stored_rows.element_type, stored_rows.row_count / band_count * width, band_count,
          read_rectangle};
}

/// Makes the dense `source` read `missing_value` as NaN.
void mask_missing_value(Source& source, double missing_value) {
  auto& array_reader = std::get<DenseArrayReader>(source.storage);
  if (source.element_type != "float32") source.element_type = array_reader.element_type = "float64";
  array_reader.read_rectangle = [read_rectangle = array_reader.read_rectangle, missing_value,
                                 is_single_precision = source.element_type == "float32"](
                                    Range row_range, Range column_range, OutputPointer output) {
    read_rectangle(row_range, column_range, output);
    visit_floating_point(output, [&]<class T>(T* values) {
      const auto stored_value =
          static_cast<T>(is_single_precision ? static_cast<float>(missing_value) : missing_value);
      std::replace(values, values + row_range.count * column_range.count, stored_value,
                   std::numeric_limits<T>::quiet_NaN());
    });
  };
}

/// Removes from `source` the bands that the bad band list, bbl, marks with 0, unless `feature_type` is "all".
void remove_bad_bands(Source& source, const std::vector<std::string>& band_flags,
                      const std::string& feature_type) {
  if (band_flags.empty()) return;
  if (feature_type == "all") {
    source.feature_selection = "all bands";
    return;
  }
  if (!feature_type.empty())
    throw Error(
        std::format("--feature-type must be all for an ENVI cube, got {}", format_excerpt(feature_type)));
  std::vector<Index> band_indices;
  for (const auto& [band_index, flag] : std::views::enumerate(band_flags)) {
    if (try_parse_number(flag) != 0) band_indices.push_back(band_index);
  }
  if (std::ssize(band_flags) != source.column_count || band_indices.empty())
    throw Error(
        std::format("'bbl' in the ENVI header has {} items and marks {} as good, but there are {} bands; "
                    "pass --feature-type all to ignore it",
                    band_flags.size(), band_indices.size(), source.column_count));
  if (band_indices.size() == band_flags.size()) return;
  source.feature_selection =
      std::format("the {} of {} bands that bbl marks as good", band_indices.size(), band_flags.size());
  select_features(source, Axis::kColumns, band_indices);
}

Source open_envi(const OpenRequest& request) {
  const EnviHeader header(find_envi_header(request.path));
  const std::filesystem::path data_path = find_envi_data(request.path);
  const bool is_compressed = header.get_integer("file compression", 0) != 0;
  const std::shared_ptr<Stream> stream = is_compressed ? open_stream(data_path) : open_raw_stream(data_path);
  const Index height = header.get_integer("lines");
  const Index width = header.get_integer("samples");
  const Index band_count = header.get_integer("bands");
  const Index offset = header.get_integer("header offset", 0);
  const NumberType type = header.get_number_type();
  const Index cube_size = compute_checked_product(std::array{height, width, band_count, type.byte_count});
  // Padding is accepted, but not as much as one more band.
  if (cube_size == 0 ||
      (!is_compressed && stream->get_size_bound() - offset - cube_size >= cube_size / band_count))
    throw Error(std::format("the ENVI header declares {} x {} x {} values of type {}, but {} has {} bytes",
                            height, width, band_count, type.get_name(), data_path.filename().string(),
                            stream->get_size_bound()));
  const auto open_values = [&](Index row_count, Index column_count) {
    return open_raw_array(stream, offset, type, row_count, column_count);
  };

  const std::string interleave = to_lower_case(header.get_text("interleave"));
  Source source;
  if (to_lower_case(header.get_text("file type")).contains("spectral library") && band_count == 1) {
    source = make_dense_source(open_values(height, width));  // one spectrum per line
  } else if (interleave == "bip" || band_count == 1) {
    source = make_dense_source(open_values(height * width, band_count));
  } else if (interleave == "bsq") {
    source = make_dense_source(open_values(band_count, height * width), /*is_column_major=*/true);
  } else if (interleave == "bil") {
    source = make_dense_source(reorder_line_interleaved(open_values(height * band_count, width), band_count));
  } else {
    throw Error(std::format("'interleave' in the ENVI header is {}, expected bsq, bil or bip",
                            format_excerpt(interleave)));
  }
  // 0 is also a valid measurement, and all-zero samples do not affect a fit.
  if (const double missing_value = try_parse_number(header.get_text("data ignore value")).value_or(0);
      missing_value != 0)
    mask_missing_value(source, missing_value);
  source.sample_axis = Axis::kRows;
  if (source.row_count == height * width) source.scene_shape = {height, width};
  source.read_names = [header](Axis axis) -> List {
    if (axis == Axis::kRows) return header.get_items("spectra names");
    return header.get_items(header.get_text("wavelength").empty() ? "band names" : "wavelength");
  };
  remove_bad_bands(source, header.get_items("bbl"), request.options.feature_type);
  return source;
}

bool is_envi(const FileProbe& probe) {
  return !probe.is_directory && !find_envi_header(probe.path).empty();
}

std::vector<std::filesystem::path> list_envi_files(const std::filesystem::path& path) {
  return {find_envi_header(path), find_envi_data(path)};
}

}  // namespace

const Format kEnviFormat{"ENVI", is_envi, open_envi, list_envi_files};

}  // namespace ispnmf::io
