#pragma once

#include <filesystem>
#include <string_view>

#include "io/loading/dense_array_reader.hpp"

/// Image decoders. Each returns the image as a viewer shows it, in grayscale. All are thread-safe.
namespace ispnmf::io {

inline constexpr const char* kCorruptImageMessage = "the image is truncated or corrupt";

struct GrayscaleImage {
  Index height = 0;
  Index width = 0;
  NumberType type{'u', 1};
  std::string pixels = {};  ///< in row-major order

  std::string format_dimensions() const;

  /// Sizes `pixels` for `channel_count` channels. Throws an Error if the image is empty, exceeds 2 GB, or has
  /// more pixels than `max_pixel_count`, the most that its file can encode.
  void allocate_pixels(Index channel_count, Index max_pixel_count);

  /// Converts interleaved unsigned channels (gray, gray and alpha, RGB or RGBA) to gray on a white
  /// background.
  void merge_channels(Index channel_count, bool is_alpha_premultiplied = false);

  /// Mirrors and transposes the pixels according to `orientation`, a TIFF or EXIF code from 1 to 8.
  void apply_orientation(int orientation);

  /// Applies the orientation in `exif_data`, which may start with "Exif\0\0".
  void apply_exif_orientation(std::string_view exif_data);
};

/// Returns the luma with the ITU-R BT.601 weights, applied to the stored (gamma-encoded) values.
inline unsigned compute_luma(unsigned red, unsigned green, unsigned blue) {
  return (77 * red + 150 * green + 29 * blue) >> 8;
}

GrayscaleImage decode_netpbm(const std::string& bytes);
GrayscaleImage decode_png(std::string_view bytes);
GrayscaleImage decode_jpeg(std::string_view bytes);
GrayscaleImage decode_webp(std::string_view bytes);
GrayscaleImage decode_bmp(const std::filesystem::path& path, std::string_view bytes);

bool has_tiff_signature(std::string_view leading_bytes);

/// Returns the file offsets of the pages of the TIFF file `path`, without its thumbnails.
std::vector<Index> list_tiff_pages(const std::filesystem::path& path);
GrayscaleImage decode_tiff_page(const std::filesystem::path& path, Index page_offset);

/// Returns whether `path` has the extension or the signature of an image format, even an unsupported one.
bool is_image_file(const std::filesystem::path& path);

/// Decodes a file that contains one image, by its signature.
GrayscaleImage decode_image(const std::filesystem::path& path);

}  // namespace ispnmf::io
