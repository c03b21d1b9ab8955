#include "io/images/image.hpp"

#include <libexif/exif-data.h>
#include <format>

#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

template <class Channel, Index kChannelCount>
void merge_pixel_channels(GrayscaleImage& image, bool is_alpha_premultiplied) {
  constexpr unsigned kWhite = std::numeric_limits<Channel>::max();
  const auto convert_byte_order = [is_big_endian = image.type.is_big_endian](Channel value) {
    return is_big_endian ? std::byteswap(value) : value;
  };
  char* data = image.pixels.data();
  const Index pixel_count = image.height * image.width;
  for (Index pixel_index = 0; pixel_index < pixel_count; ++pixel_index) {
    const auto get_channel = [&](Index channel_index) -> unsigned {
      Channel value = 0;
      std::memcpy(&value, data + (pixel_index * kChannelCount + channel_index) * sizeof(Channel),
                  sizeof(Channel));
      return convert_byte_order(value);
    };
    unsigned gray =
        kChannelCount < 3 ? get_channel(0) : compute_luma(get_channel(0), get_channel(1), get_channel(2));
    if constexpr (kChannelCount % 2 == 0) {
      const unsigned alpha = get_channel(kChannelCount - 1);
      gray = (is_alpha_premultiplied ? std::min(gray, alpha) : (gray * alpha + kWhite / 2) / kWhite) +
             kWhite - alpha;
    }
    const Channel value = convert_byte_order(static_cast<Channel>(gray));
    std::memcpy(data + pixel_index * sizeof(Channel), &value, sizeof(Channel));
  }
  image.pixels.resize(pixel_count * sizeof(Channel));
}

}  // namespace

std::string GrayscaleImage::format_dimensions() const {
  return std::format("{} x {} of type {}", height, width, type.get_name());
}

void GrayscaleImage::allocate_pixels(Index channel_count, Index max_pixel_count) {
  const Index byte_count = compute_checked_product(std::array{height, width, channel_count, type.byte_count});
  if (byte_count == 0 || height * width > max_pixel_count) throw Error(kCorruptImageMessage);
  if (byte_count > INT32_MAX)
    throw Error(std::format("the image is {}, which exceeds the limit of 2 GB", format_dimensions()));
  pixels.resize(byte_count);
}

void GrayscaleImage::merge_channels(Index channel_count, bool is_alpha_premultiplied) {
  const auto merge_for_type = [&]<class Channel>() {
    if (channel_count == 2) merge_pixel_channels<Channel, 2>(*this, is_alpha_premultiplied);
    if (channel_count == 3) merge_pixel_channels<Channel, 3>(*this, is_alpha_premultiplied);
    if (channel_count == 4) merge_pixel_channels<Channel, 4>(*this, is_alpha_premultiplied);
  };
  type.byte_count == 1 ? merge_for_type.operator()<std::uint8_t>()
                       : merge_for_type.operator()<std::uint16_t>();
}

void GrayscaleImage::apply_orientation(int orientation) {
  if (orientation < 2 || orientation > 8) return;
  const bool is_transposed = orientation > 4;
  const bool is_mirrored_horizontally = orientation % 4 >= 2;  // after the transposition
  const bool is_mirrored_vertically = orientation % 4 == 3 || orientation % 4 == 0;
  const std::string stored_pixels = pixels;
  if (is_transposed) std::swap(height, width);
  for (Index row = 0; row < height; ++row) {
    for (Index column = 0; column < width; ++column) {
      const Index i = is_mirrored_vertically ? height - 1 - row : row;
      const Index j = is_mirrored_horizontally ? width - 1 - column : column;
      stored_pixels.copy(&pixels[(row * width + column) * type.byte_count], type.byte_count,
                         (is_transposed ? j * height + i : i * width + j) * type.byte_count);
    }
  }
}

void GrayscaleImage::apply_exif_orientation(std::string_view exif_data) {
  constexpr std::string_view kExifHeader("Exif\0\0", 6);
  const std::string block =
      std::string(exif_data.starts_with(kExifHeader) ? "" : kExifHeader).append(exif_data);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> tags(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  if (tags == nullptr) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(tags->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
    apply_orientation(exif_get_short(entry->data, exif_data_get_byte_order(tags.get())));
}

}  // namespace ispnmf::io
