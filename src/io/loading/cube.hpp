#pragma once

#include "io/loading/source.hpp"

/// Reads an array of three dimensions as a matrix with one row per pixel, in row-major order, and one column
/// per band.
namespace ispnmf::io {

struct CubeArray {
  std::vector<Index> stored_shape;  ///< the last axis varies fastest
  bool is_column_major = false;     ///< the format's tools show `stored_shape` in reverse

  /// Reads `range` of the stored `axis`, and all of the other two, in storage order.
  std::function<void(int axis, Range range, OutputPointer)> read_slab;
};

/// Sets the storage, the extents and the scene shape of `source` to those of `array`.
void set_cube_storage(Source& source, const CubeArray& array, workflow::CubeLayout layout);

/// Converts `source`, a stack of images, to a cube, unless it is one already, and names its bands by the
/// file's wavelengths. With `has_image_files`, each image is a band by default. Throws an Error for a matrix.
void convert_to_cube(Source& source, workflow::CubeLayout layout, bool has_image_files);

/// Returns `requested_name` if it is among `cube_names`, or the only cube if `requested_name` is empty.
/// Returns an empty string if there is no match, and throws an Error if there are several.
std::string select_cube(const std::vector<std::string>& cube_names, std::string requested_name);

}  // namespace ispnmf::io
