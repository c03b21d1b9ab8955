#include <turbojpeg.h>
#include <format>

#include <array>

#include "io/images/image.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {

GrayscaleImage decode_bmp(const std::filesystem::path& path, std::string_view bytes) {
  // tjLoadImage allocates the declared size before it reads a pixel.
  constexpr std::size_t kExtentsOffset = 18;
  std::array<Index, 2> extents{};
  if (bytes.size() < kExtentsOffset + 8) throw Error(kCorruptImageMessage);
  const bool is_os2_header = bytes[14] == 12;
  convert_numbers({'i', is_os2_header ? 2 : 4}, &bytes[kExtentsOffset], 2, extents.data());
  GrayscaleImage image{std::abs(extents[1]), std::abs(extents[0])};
  image.allocate_pixels(3, 8 * std::ssize(bytes));

  int width = 0;
  int height = 0;
  int pixel_format = TJPF_RGB;
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> values(
      tjLoadImage(path.c_str(), &width, 1, &height, &pixel_format, 0), tjFree);
  if (values == nullptr || width != image.width || height != image.height)
    throw Error(std::format("cannot decode the BMP image ({}); convert it with: mogrify -format png FILE",
                            tjGetErrorStr2(nullptr)));
  image.pixels.assign(reinterpret_cast<const char*>(values.get()), image.pixels.size());
  image.merge_channels(3);
  return image;
}

}  // namespace ispnmf::io
