#include "io/export/png.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <span>

namespace ispnmf::io {
namespace {

/// `rgb` has 3 bytes per pixel.
std::string encode_png(std::span<const std::uint8_t> rgb, Index height, Index width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.height = height;
  image.width = width;
  image.format = PNG_FORMAT_RGB;
  std::size_t byte_count = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(byte_count, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &byte_count, 0, rgb.data(), 0, nullptr) == 0)
    throw std::bad_alloc();
  bytes.resize(byte_count);
  return bytes;
}

}  // namespace

std::string encode_level_image(const Vector<double>& levels, Index height, Index width,
                               const std::vector<int>& colours) {
  const Index last_index = std::ssize(colours) - 1;
  std::vector<std::uint8_t> rgb;
  for (const double level : levels) {
    const double palette_offset = level > 0 ? std::min(level, 1.0) * static_cast<double>(last_index) : 0;
    const Index lower_index = std::min(static_cast<Index>(palette_offset), last_index - 1);
    for (const int shift : {16, 8, 0}) {
      rgb.push_back(
          std::lround(std::lerp(colours[lower_index] >> shift & 255, colours[lower_index + 1] >> shift & 255,
                                palette_offset - static_cast<double>(lower_index))));
    }
  }
  return encode_png(rgb, height, width);
}

std::string encode_heat_map(const Vector<double>& values, Index height, Index width, bool is_signed) {
  const Vector<double> levels = values / std::max(values.cwiseAbs().maxCoeff(), 1e-300);
  if (is_signed)
    return encode_level_image(levels.array() / 2 + 0.5, height, width,
                              {0x1c4a9c, 0x7fb0e0, 0xf7f7f7, 0xf09a78, 0xb01c2e});
  return encode_level_image(levels, height, width, {0x0b0f24, 0x46207a, 0xb03878, 0xf88a52, 0xfdf6c0});
}

}  // namespace ispnmf::io
