#include "io/loading/cube.hpp"

#include <format>

#include <algorithm>
#include <array>

#include "io/images/image_shape.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::io {
namespace {

using workflow::CubeLayout;

/// Returns the array of `source`, a dense matrix with one image per row.
CubeArray wrap_image_stack(const Source& source) {
  CubeArray array{
      {source.row_count, source.image_shape[0], source.image_shape[1]}, source.is_column_major, {}};
  if (source.is_column_major) std::ranges::reverse(array.stored_shape);
  // The reader flattens the last two stored axes of a row-major array, and the first two of another.
  array.read_slab = [reader = std::get<DenseArrayReader>(source.storage), shape = array.stored_shape,
                     is_column_major = source.is_column_major](int axis, Range range, OutputPointer output) {
    if (axis == 0) return reader.read_rows(range, output);
    if (axis == 2) return reader.read_rectangle({0, reader.row_count}, range, output);
    if (!is_column_major)
      return reader.read_rectangle({0, shape[0]}, {range.first * shape[2], range.count * shape[2]}, output);
    for (Index i = 0; i < shape[0]; ++i)
      reader.read_rows({i * shape[1] + range.first, range.count},
                       advance_pointer(output, i * range.count * shape[2]));
  };
  return array;
}

/// Reads pixels x bands from the slab of the image rows that contain the pixels.
struct PixelReader {
  CubeArray array;
  int y_axis;
  int x_axis;
  int band_axis;

  template <class T>
  void read_pixels(Range pixel_range, Range band_range, T* output) const {
    const Index width = array.stored_shape[x_axis];
    const Range y_range{pixel_range.first / width,
                        ceil_div(pixel_range.end(), width) - pixel_range.first / width};
    std::vector<Index> slab_shape = array.stored_shape;
    slab_shape[y_axis] = y_range.count;
    const std::array<Index, 3> strides{slab_shape[1] * slab_shape[2], slab_shape[2], 1};
    Buffer<T> slab(slab_shape[0] * strides[0]);
    array.read_slab(y_axis, y_range, slab.data());
    parallel::run_parallel_for(pixel_range.count, 4096, [&](Range local_range) {
      for (Index j = local_range.first; j < local_range.end(); ++j) {
        const Index pixel_index = pixel_range.first + j;
        const T* spectrum = &slab[(pixel_index / width - y_range.first) * strides[y_axis] +
                                  pixel_index % width * strides[x_axis]];
        for (Index i = 0; i < band_range.count; ++i)
          output[j * band_range.count + i] = spectrum[(band_range.first + i) * strides[band_axis]];
      }
    });
  }

  void operator()(Range pixel_range, Range band_range, OutputPointer target) const {
    visit_floating_point(target, [&](auto* output) { read_pixels(pixel_range, band_range, output); });
  }
};

/// Makes the file's vector of wavelengths the band names of `source`, unless it has others.
void name_bands_by_wavelength(Source& source) {
  source.read_names = [read_names = source.read_names, read_vector = source.read_labels,
                       band_count = source.column_count](Axis axis) {
    List names = read_names(axis);
    for (const char* vector_name :
         {"wavelength", "wavelengths", "Wavelength", "Wavelengths", "wl", "lambda"}) {
      if (axis == Axis::kColumns && count_items(names) != band_count) names = read_vector(vector_name);
    }
    return names;
  };
}

}  // namespace

void set_cube_storage(Source& source, const CubeArray& array, CubeLayout layout) {
  const auto get_stored_axis = [&](int axis) { return array.is_column_major ? 2 - axis : axis; };
  const int y_axis = layout == CubeLayout::kBandsFirst ? 1 : 0;
  const PixelReader reader{array, get_stored_axis(y_axis), get_stored_axis(y_axis + 1),
                           get_stored_axis((y_axis + 2) % 3)};
  source.stored_count = compute_checked_product(array.stored_shape);
  source.scene_shape = {array.stored_shape[reader.y_axis], array.stored_shape[reader.x_axis]};
  source.row_count = compute_checked_product(source.scene_shape);
  source.column_count = array.stored_shape[reader.band_axis];
  // A read holds its slab, and may decode the whole file, so it should cover all of a process's samples.
  source.storage = DenseArrayReader{source.dataset,
                                    source.element_type,
                                    source.row_count,
                                    source.column_count,
                                    reader,
                                    DenseArrayReader::kFullExtent,
                                    DenseArrayReader::kFullExtent};
  source.sample_axis = Axis::kRows;
  source.is_column_major = source.has_column_major_pixels = false;
  source.image_shape.clear();
}

void convert_to_cube(Source& source, CubeLayout layout, bool has_image_files) {
  if (source.scene_shape.empty()) {
    if (!has_pixel_count(source.image_shape, source.column_count) ||
        !std::holds_alternative<DenseArrayReader>(source.storage)) {
      throw Error(std::format(
          "--cube requires an array of three dimensions, a stack of images or an ENVI cube, got a {} x {} "
          "matrix; if its samples are the pixels of one image, pass --scene-shape HEIGHTxWIDTH instead",
          source.row_count, source.column_count));
    }
    if (has_image_files && source.row_count == 1)
      throw Error("--cube requires one image per band, but the input has a single image");
    if (has_image_files && layout == CubeLayout::kFormatDefault) layout = CubeLayout::kBandsFirst;
    set_cube_storage(source, wrap_image_stack(source), layout);
    source.read_names = [read_image_names = source.read_names, layout](Axis axis) {
      return axis == Axis::kColumns && layout == CubeLayout::kBandsFirst ? read_image_names(Axis::kRows)
                                                                         : List();
    };
  }
  name_bands_by_wavelength(source);
}

std::string select_cube(const std::vector<std::string>& cube_names, std::string requested_name) {
  if (requested_name.starts_with('/')) requested_name.erase(0, 1);
  if (!requested_name.empty()) return std::ranges::contains(cube_names, requested_name) ? requested_name : "";
  if (cube_names.size() > 1)
    throw Error(std::format("ambiguous input: the file contains the cubes {}; select one with --dataset",
                            join_values(cube_names, ", ")));
  return cube_names.empty() ? "" : cube_names[0];
}

}  // namespace ispnmf::io
