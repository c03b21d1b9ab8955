#include <tiffio.h>
#include <format>

#include <array>
#include <cstring>

#include "core/buffer.hpp"
#include "io/images/image.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

class TiffFile {
 public:
  explicit TiffFile(const std::filesystem::path& path) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), INT32_MAX);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), record_message, &error_message_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), record_message, nullptr);
    file_.reset(TIFFOpenExt(path.c_str(), "rm", options.get()));
    check_success(file_ != nullptr);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  operator TIFF*() const { return file_.get(); }

  void check_success(bool is_successful) const {
    if (!is_successful) throw Error(std::format("{}: {}", kCorruptImageMessage, error_message_));
  }

  /// Returns the value of `tag` in the current page, or `default_value`. V must be the tag's type.
  template <class V>
  V get_tag(std::uint32_t tag, V default_value) const {
    TIFFGetField(file_.get(), tag, &default_value);
    return default_value;
  }

 private:
  /// Stores the message in the string at `target`, unless that is null.
  static int record_message(TIFF* /*file*/, void* target, const char* /*module*/, const char* format,
                            va_list arguments) {
    std::array<char, 256> message{};
    std::vsnprintf(message.data(), message.size(), format, arguments);
    if (target != nullptr) *static_cast<std::string*>(target) = message.data();
    return 1;
  }

  std::string error_message_ = "invalid TIFF structure";
  std::unique_ptr<TIFF, void (*)(TIFF*)> file_{nullptr, TIFFClose};
};

/// Copies the stored values of the current page, `pixel_size` bytes per pixel, from its strips or tiles.
void read_tiff_blocks(const TiffFile& file, Index pixel_size, GrayscaleImage& image) {
  const bool is_tiled = TIFFIsTiled(file) != 0;
  const Index block_width = is_tiled ? file.get_tag<std::uint32_t>(TIFFTAG_TILEWIDTH, 0) : image.width;
  const Index block_height =
      file.get_tag<std::uint32_t>(is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, UINT32_MAX);
  const Index block_size = is_tiled ? TIFFTileSize(file) : TIFFStripSize(file);
  file.check_success(block_width > 0 && block_height > 0 && block_size > 0 && block_size <= INT32_MAX);
  Buffer<char> block(block_size);
  std::uint32_t block_index = 0;
  for (Index first_row = 0; first_row < image.height; first_row += block_height) {
    for (Index first_column = 0; first_column < image.width; first_column += block_width, ++block_index) {
      const Index row_count = std::min(block_height, image.height - first_row);
      const Index read_size = (is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
          file, block_index, block.data(), block_size);
      file.check_success(read_size >= row_count * block_width * pixel_size);
      for (Index row = 0; row < row_count; ++row)
        std::memcpy(&image.pixels[((first_row + row) * image.width + first_column) * pixel_size],
                    &block[row * block_width * pixel_size],
                    std::min(block_width, image.width - first_column) * pixel_size);
    }
  }
}

/// Throws an Error if the file ends inside the current page's link to the next page, which libtiff treats as
/// the end of the stack.
void check_page_link(const TiffFile& file, Stream& stream) {
  const bool is_big_tiff = TIFFIsBigTIFF(file) != 0;
  const auto page_offset = static_cast<Index>(TIFFCurrentDirOffset(file));
  const NumberType count_type{'u', is_big_tiff ? 8 : 2, TIFFIsBigEndian(file) != 0};
  std::string count_bytes(count_type.byte_count, '\0');
  stream.read_exact_bytes(page_offset, count_bytes);
  Index tag_count = 0;
  convert_numbers(count_type, count_bytes.data(), 1, &tag_count);
  const Index directory_size = is_big_tiff ? 8 + 20 * tag_count + 8 : 2 + 12 * tag_count + 4;
  if (page_offset + directory_size > stream.get_size_bound()) throw Error(kCorruptImageMessage);
}

}  // namespace

bool has_tiff_signature(std::string_view leading_bytes) {
  using namespace std::string_view_literals;
  const std::string_view signature = leading_bytes.substr(0, 4);
  return signature == "II*\0"sv || signature == "MM\0*"sv || signature == "II+\0"sv || signature == "MM\0+"sv;
}

std::vector<Index> list_tiff_pages(const std::filesystem::path& path) {
  const TiffFile file(path);
  const std::string description = file.get_tag<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  std::vector<Index> page_offsets;
  while (true) {
    if ((file.get_tag<std::uint32_t>(TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0)
      page_offsets.push_back(static_cast<Index>(TIFFCurrentDirOffset(file)));
    if (TIFFLastDirectory(file) != 0) break;
    file.check_success(TIFFReadDirectory(file) != 0);
  }
  check_page_link(file, *open_raw_stream(path));
  if (page_offsets.empty()) throw Error("the TIFF file contains only thumbnails");
  // Above 4 GB, ImageJ writes the directory of only the first page.
  constexpr std::string_view kCountKey = "\nimages=";
  if (const std::size_t key_offset = description.find(kCountKey);
      description.starts_with("ImageJ") && key_offset != std::string::npos) {
    const Index declared_count = std::strtoll(&description[key_offset + kCountKey.size()], nullptr, 10);
    if (page_offsets.size() == 1 && declared_count > 1)
      throw Error(std::format("the ImageJ stack declares {} images, but has 1 TIFF page; save it as BigTIFF",
                              declared_count));
  }
  if (description.contains(R"("truncated": true)"))
    throw Error("tifffile wrote the directory of only the first page; save the stack without truncate=True");
  return page_offsets;
}

GrayscaleImage decode_tiff_page(const std::filesystem::path& path, Index page_offset) {
  const TiffFile file(path);
  file.check_success(TIFFSetSubDirectory(file, page_offset) != 0);
  const auto get_short_tag = [&](std::uint32_t tag, std::uint16_t default_value) -> int {
    return file.get_tag(tag, default_value);
  };
  const int bit_count = get_short_tag(TIFFTAG_BITSPERSAMPLE, 1);
  const int channel_count = get_short_tag(TIFFTAG_SAMPLESPERPIXEL, 1);
  const int color_space = get_short_tag(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const int number_format = get_short_tag(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const int orientation = get_short_tag(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  std::uint16_t extra_channel_count = 0;
  const std::uint16_t* extra_channel_types = nullptr;
  TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &extra_channel_count, &extra_channel_types);
  const bool is_gray = color_space == PHOTOMETRIC_MINISBLACK || color_space == PHOTOMETRIC_MINISWHITE;
  const bool has_alpha = extra_channel_count == 1 && extra_channel_types[0] != EXTRASAMPLE_UNSPECIFIED;
  if (channel_count > 1 &&
      (is_gray ? channel_count > 2 || !has_alpha : extra_channel_count > (has_alpha ? 1 : 0)))
    throw Error(std::format("the image has {} bands; convert it with: gdal_translate -of ENVI FILE cube.img",
                            channel_count));

  const NumberType type{number_format == SAMPLEFORMAT_IEEEFP ? 'f'
                        : number_format == SAMPLEFORMAT_INT  ? 'i'
                                                             : 'u',
                        bit_count / 8};
  const bool is_interleaved = get_short_tag(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG;
  const bool has_direct_values =
      bit_count % 8 == 0 && type.is_supported() && number_format <= SAMPLEFORMAT_VOID &&
      (color_space == PHOTOMETRIC_MINISBLACK ||
       (color_space == PHOTOMETRIC_RGB && channel_count == 3 + extra_channel_count)) &&
      (channel_count == 1 || (is_interleaved && type.kind == 'u' && bit_count <= 16));
  const bool is_uncompressed = get_short_tag(TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
  const Index max_pixel_count =
      (is_uncompressed ? 8 : 8 * kMaxDeflateRatio) * open_raw_stream(path)->get_size_bound();
  GrayscaleImage image{file.get_tag<std::uint32_t>(TIFFTAG_IMAGELENGTH, 0),
                       file.get_tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH, 0)};
  if (has_direct_values) {
    image.type = type;
    image.allocate_pixels(channel_count, max_pixel_count);
    read_tiff_blocks(file, channel_count * type.byte_count, image);
    image.merge_channels(channel_count, has_alpha && extra_channel_types[0] == EXTRASAMPLE_ASSOCALPHA);
  } else if (bit_count <= 8 && type.kind == 'u') {
    // libtiff converts palettes, bitmaps, YCbCr and CMYK. Requesting the stored orientation disables its
    // mirroring.
    image.allocate_pixels(4, max_pixel_count);
    file.check_success(TIFFReadRGBAImageOriented(file, image.width, image.height,
                                                 reinterpret_cast<std::uint32_t*>(image.pixels.data()),
                                                 orientation, 1) != 0);
    image.merge_channels(4, /*is_alpha_premultiplied=*/true);
  } else {
    throw Error(
        std::format("unsupported TIFF pixel layout ({} channels of {} bits, photometric interpretation {}); "
                    "convert it with: mogrify -format png FILE",
                    channel_count, bit_count, color_space));
  }
  image.apply_orientation(orientation);
  return image;
}

}  // namespace ispnmf::io
