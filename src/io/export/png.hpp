#pragma once

#include <string>
#include <vector>

#include "core/dense.hpp"

/// PNG encoders of `height` x `width` images, whose pixels are in row-major order.
namespace ispnmf::io {

/// Encodes `levels` in [0, 1], interpolating linearly between the 0xRRGGBB values in `colours`.
std::string encode_level_image(const Vector<double>& levels, Index height, Index width,
                               const std::vector<int>& colours);

/// Encodes `values` with a sequential colour map from 0 to their maximum, or if `is_signed` with a diverging
/// blue-white-red colour map.
std::string encode_heat_map(const Vector<double>& values, Index height, Index width, bool is_signed);

}  // namespace ispnmf::io
