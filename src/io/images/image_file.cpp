#include <format>

#include <algorithm>
#include <array>

#include "core/error_context.hpp"
#include "core/strings.hpp"
#include "io/images/image.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

enum class ImageCodec { kUnknown, kUnsupported, kNetpbm, kPng, kJpeg, kWebp, kBmp, kTiff };

ImageCodec detect_image_codec(std::string_view bytes) {
  const auto has_bytes_at = [&](std::size_t offset, std::string_view expected_bytes) {
    return bytes.size() > offset && bytes.substr(offset).starts_with(expected_bytes);
  };
  if (bytes.size() > 3 && bytes[0] == 'P' && std::string_view("2356").contains(bytes[1]) &&
      std::string_view(" \t\r\n#").contains(bytes[2]))
    return ImageCodec::kNetpbm;
  if (bytes.starts_with("\x89PNG")) return ImageCodec::kPng;
  if (bytes.starts_with("\xFF\xD8")) return ImageCodec::kJpeg;
  if (bytes.starts_with("RIFF") && has_bytes_at(8, "WEBP")) return ImageCodec::kWebp;
  if (bytes.starts_with("BM") && has_bytes_at(15, {"\0\0\0", 3})) return ImageCodec::kBmp;
  if (has_tiff_signature(bytes)) return ImageCodec::kTiff;
  return bytes.starts_with("GIF8") || has_bytes_at(128, "DICM") ? ImageCodec::kUnsupported
                                                                : ImageCodec::kUnknown;
}

}  // namespace

bool is_image_file(const std::filesystem::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".pgm",  ".png",  ".jpg", ".jpeg", ".ppm",  ".pnm",  ".pbm",  ".pam", ".tif",
       ".tiff", ".webp", ".bmp", ".gif",  ".heic", ".heif", ".avif", ".jp2", ".j2k",
       ".jxl",  ".dcm",  ".exr", ".tga",  ".pcx",  ".psd",  ".ras",  ".fits"});
  if (std::ranges::contains(kExtensions, to_lower_case(path.extension().native()))) return true;
  return std::filesystem::is_regular_file(path) && run_with_error_context<Error>(path.filename(), [&] {
           return detect_image_codec(open_stream(path)->read_string(0, 256)) != ImageCodec::kUnknown;
         });
}

GrayscaleImage decode_image(const std::filesystem::path& path) {
  const std::shared_ptr<Stream> file = open_raw_stream(path);
  if (file->get_size_bound() > INT32_MAX)
    throw Error(
        std::format("the image file has {} bytes, which exceeds the limit of 2 GB", file->get_size_bound()));
  const std::string bytes = file->read_string(0, file->get_size_bound());
  switch (detect_image_codec(bytes)) {
    case ImageCodec::kNetpbm:
      return decode_netpbm(bytes);
    case ImageCodec::kPng:
      return decode_png(bytes);
    case ImageCodec::kJpeg:
      return decode_jpeg(bytes);
    case ImageCodec::kWebp:
      return decode_webp(bytes);
    case ImageCodec::kBmp:
      return decode_bmp(path, bytes);
    case ImageCodec::kTiff: {
      const std::vector<Index> page_offsets = list_tiff_pages(path);
      if (page_offsets.size() == 1) return decode_tiff_page(path, page_offsets[0]);
      throw Error(
          std::format("the file is a stack of {} images; pass it as the input, or split it with tiffsplit",
                      page_offsets.size()));
    }
    default:
      throw Error(
          "the image is not PGM, PPM, PNG, JPEG, TIFF, WebP or BMP; replace it with the output of: mogrify "
          "-format png FILE");
  }
}

}  // namespace ispnmf::io
