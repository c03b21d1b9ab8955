#pragma once

#include <span>

#include "core/index.hpp"

namespace ispnmf::io {

/// Returns whether `shape`, which may come from a file, is a height and a width with `pixel_count` pixels.
inline bool has_pixel_count(std::span<const Index> shape, Index pixel_count) {
  return shape.size() == 2 && shape[0] > 0 && shape[1] > 0 && pixel_count % shape[0] == 0 &&
         pixel_count / shape[0] == shape[1];
}

}  // namespace ispnmf::io
