#include <png.h>

#include "io/images/image.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {

/// Uses libpng's low-level interface, as the simplified one would apply the file's gamma to the values.
GrayscaleImage decode_png(std::string_view bytes) {
  const auto throw_decode_error = [](png_structp, png_const_charp) { throw Error(kCorruptImageMessage); };
  png_infop info = nullptr;
  const auto destroy_read_struct = [&](png_structp state) {
    png_destroy_read_struct(&state, &info, nullptr);
  };
  const std::unique_ptr<png_struct, decltype(destroy_read_struct)> state(
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_decode_error,
                             [](png_structp, png_const_charp) {}),
      destroy_read_struct);
  png_structp png = state.get();
  info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  const Index max_pixel_count = 8 * kMaxDeflateRatio * std::ssize(bytes);
  png_set_read_fn(png, &bytes, [](png_structp read_struct, png_bytep output, std::size_t element_count) {
    auto& remaining_bytes = *static_cast<std::string_view*>(png_get_io_ptr(read_struct));
    if (remaining_bytes.copy(reinterpret_cast<char*>(output), element_count) < element_count)
      throw Error(kCorruptImageMessage);
    remaining_bytes.remove_prefix(element_count);
  });
  png_read_info(png, info);
  png_set_expand(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, info);

  const int bytes_per_channel = png_get_bit_depth(png, info) / 8;
  GrayscaleImage image{png_get_image_height(png, info),
                       png_get_image_width(png, info),
                       {'u', bytes_per_channel, bytes_per_channel == 2}};
  image.allocate_pixels(png_get_channels(png, info), max_pixel_count);
  auto* values = reinterpret_cast<png_bytep>(image.pixels.data());
  std::vector<png_bytep> row_pointers(image.height);
  for (Index row = 0; row < image.height; ++row)
    row_pointers[row] = values + row * png_get_rowbytes(png, info);
  png_read_image(png, row_pointers.data());
  image.merge_channels(png_get_channels(png, info));

  png_uint_32 exif_size = 0;
  if (png_bytep exif_data = nullptr; png_get_eXIf_1(png, info, &exif_size, &exif_data) != 0)
    image.apply_exif_orientation({reinterpret_cast<const char*>(exif_data), exif_size});
  return image;
}

}  // namespace ispnmf::io
