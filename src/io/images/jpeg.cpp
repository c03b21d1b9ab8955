#include <cstdio>

// jpeglib.h requires the declaration of FILE, and jerror.h requires jpeglib.h.
#include <jpeglib.h>

// The message codes.
#include <jerror.h>

#include "io/images/image.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

/// libjpeg reports lost pixels as a warning, so only the warnings that leave the pixels intact are ignored.
void handle_jpeg_message(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  const int next_marker = decoder->err->msg_parm.i[1];
  const bool is_inside_scan = next_marker >= JPEG_RST0 && next_marker < JPEG_EOI;
  const bool is_ignored = (code == JWRN_EXTRANEOUS_DATA && !is_inside_scan) || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !is_ignored) throw Error(kCorruptImageMessage);
}

}  // namespace

GrayscaleImage decode_jpeg(std::string_view bytes) {
  jpeg_error_mgr error_handler{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&error_handler);
  error_handler.error_exit = [](j_common_ptr) { throw Error(kCorruptImageMessage); };
  error_handler.emit_message = handle_jpeg_message;
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> guard(&decoder,
                                                                                  jpeg_destroy_decompress);
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, UINT16_MAX);
  jpeg_read_header(&decoder, TRUE);
  const bool is_cmyk = decoder.jpeg_color_space == JCS_CMYK || decoder.jpeg_color_space == JCS_YCCK;
  decoder.out_color_space = is_cmyk ? JCS_CMYK : JCS_GRAYSCALE;
  const Index channel_count = is_cmyk ? 4 : 1;
  GrayscaleImage image{decoder.image_height, decoder.image_width};
  image.allocate_pixels(channel_count, 8 * kMaxDeflateRatio * std::ssize(bytes));
  auto* values = reinterpret_cast<unsigned char*>(image.pixels.data());
  std::vector<JSAMPROW> row_pointers(image.height);
  for (Index row = 0; row < image.height; ++row)
    row_pointers[row] = values + row * image.width * channel_count;
  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < decoder.output_height)
    jpeg_read_scanlines(&decoder, &row_pointers[decoder.output_scanline],
                        decoder.output_height - decoder.output_scanline);

  // CMYK channels are stored inverted: 255 means 0% coverage.
  const Index pixel_count = image.height * image.width;
  for (Index k = 0; is_cmyk && k < pixel_count; ++k)
    values[k] = compute_luma(values[4 * k], values[4 * k + 1], values[4 * k + 2]) * values[4 * k + 3] / 255;
  image.pixels.resize(pixel_count);
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view marker_data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!marker_data.starts_with("Exif")) continue;
    image.apply_exif_orientation(marker_data);
    break;
  }
  jpeg_finish_decompress(&decoder);
  return image;
}

}  // namespace ispnmf::io
