#include <webp/decode.h>
#include <webp/demux.h>

#include "io/images/image.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {

GrayscaleImage decode_webp(std::string_view bytes) {
  const WebPData data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> container(WebPDemux(&data), WebPDemuxDelete);
  WebPBitstreamFeatures features{};
  if (container == nullptr || WebPGetFeatures(data.bytes, data.size, &features) != VP8_STATUS_OK)
    throw Error(kCorruptImageMessage);
  if (features.has_animation != 0) throw Error("the file is an animation, expected one image");
  GrayscaleImage image{features.height, features.width};
  image.allocate_pixels(4, INT32_MAX);
  if (WebPDecodeRGBAInto(data.bytes, data.size, reinterpret_cast<std::uint8_t*>(image.pixels.data()),
                         image.pixels.size(), 4 * features.width) == nullptr)
    throw Error(kCorruptImageMessage);
  image.merge_channels(4);
  if (WebPChunkIterator exif{}; WebPDemuxGetChunk(container.get(), "EXIF", 1, &exif) != 0) {
    image.apply_exif_orientation({reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size});
    WebPDemuxReleaseChunkIterator(&exif);
  }
  return image;
}

}  // namespace ispnmf::io
