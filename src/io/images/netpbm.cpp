#include <format>

#include <algorithm>

#include "io/images/image.hpp"
#include "io/streams/text.hpp"
#include "ispnmf/error.hpp"

// PGM (P2 and P5) and PPM (P3 and P6).
namespace ispnmf::io {
namespace {

/// Scales the big-endian values of `image` from [0, `max_value`] to the full range of their type.
void scale_to_full_range(GrayscaleImage& image, Index max_value) {
  const bool is_wide = image.type.byte_count == 2;
  const Index white_value = is_wide ? UINT16_MAX : UINT8_MAX;
  if (max_value == white_value) return;
  auto* data = reinterpret_cast<unsigned char*>(image.pixels.data());
  for (Index offset = 0; offset < std::ssize(image.pixels); offset += image.type.byte_count) {
    const Index value = is_wide ? 256 * data[offset] + data[offset + 1] : data[offset];
    if (value > max_value)
      throw Error(std::format("a pixel is {}, but the image's maxval is {}", value, max_value));
    const Index scaled_value = (value * white_value + max_value / 2) / max_value;
    if (is_wide) data[offset] = scaled_value >> 8;
    data[offset + image.type.byte_count - 1] = scaled_value;
  }
}

}  // namespace

GrayscaleImage decode_netpbm(const std::string& bytes) {
  std::size_t offset = 2;
  const auto parse_integer = [&](Index max_value) {
    for (;
         offset < bytes.size() && (bytes[offset] == '#' || bytes[offset] == '\n' || is_blank(bytes[offset]));
         ++offset) {
      if (bytes[offset] == '#') offset = std::min(bytes.find('\n', offset), bytes.size() - 1);
    }
    if (offset == bytes.size())
      throw Error(std::format("the image is truncated: expected an integer at byte {}", offset));
    Index value = is_digit(bytes[offset]) ? 0 : max_value + 1;
    for (; value <= max_value && is_digit(bytes[offset]); ++offset)
      value = 10 * value + (bytes[offset] - '0');
    if (value > max_value)
      throw Error(std::format("corrupt PGM or PPM image: at byte {}, expected an integer in [0, {}]", offset,
                              max_value));
    return value;
  };
  GrayscaleImage image;
  image.width = parse_integer(1 << 24);
  image.height = parse_integer(1 << 24);
  const Index maxval = parse_integer(UINT16_MAX);
  if (maxval == 0) throw Error("the image's maxval is 0, expected at least 1");
  image.type = {'u', maxval > UINT8_MAX ? 2 : 1, /*is_big_endian=*/maxval > UINT8_MAX};
  const Index channel_count = bytes[1] == '3' || bytes[1] == '6' ? 3 : 1;
  const auto byte_count =
      static_cast<std::size_t>(image.height * image.width * channel_count * image.type.byte_count);
  if (bytes[1] >= '5') {
    if (offset + 1 + byte_count > bytes.size())
      throw Error(std::format("the image is truncated: expected {} bytes of pixel data", byte_count));
    // One whitespace character terminates the header, but Windows programs write CRLF.
    const bool has_crlf = bytes.compare(offset, 2, "\r\n") == 0 && offset + 2 + byte_count == bytes.size();
    image.pixels = bytes.substr(offset + (has_crlf ? 2 : 1), byte_count);
  }
  while (image.pixels.size() < byte_count) {
    const Index value = parse_integer(maxval);
    if (image.type.byte_count == 2) image.pixels += static_cast<char>(value >> 8);
    image.pixels += static_cast<char>(value);
  }
  scale_to_full_range(image, maxval);
  image.merge_channels(channel_count);
  return image;
}

}  // namespace ispnmf::io
