#include <map>

#include "io/formats/formats.hpp"

// IDX, the format of MNIST: two zero bytes, a type code, the dimension count, the extents, and the values.
// All fields are big-endian.
namespace ispnmf::io {
namespace {

std::optional<NumberType> parse_idx_type(const FileProbe& probe) {
  const std::map<char, NumberType> types{{0x08, {'u', 1}},       {0x09, {'i', 1}},
                                         {0x0B, {'i', 2, true}}, {0x0C, {'i', 4, true}},
                                         {0x0D, {'f', 4, true}}, {0x0E, {'f', 8, true}}};
  const std::string& leading_bytes = probe.leading_bytes;
  if (leading_bytes.size() < 4 || leading_bytes[0] != 0 || leading_bytes[1] != 0 ||
      !types.contains(leading_bytes[2]))
    return {};
  return types.at(leading_bytes[2]);
}

Source open_idx(const OpenRequest& request) {
  const std::shared_ptr<Stream> stream = open_stream(request.path);
  const Index dimension_count = static_cast<unsigned char>(request.leading_bytes[3]);
  std::vector<Index> shape(dimension_count);
  open_raw_array(stream, 4, {'u', 4, true}, dimension_count, 1, /*is_at_stream_end=*/false)
      .read_rows({0, dimension_count}, shape.data());
  return make_nd_array_source(stream, 4 + 4 * dimension_count, parse_idx_type(request).value(), shape,
                              /*is_column_major=*/false);
}

}  // namespace

const Format kIdxFormat{"IDX", [](const FileProbe& probe) { return parse_idx_type(probe).has_value(); },
                        open_idx};

}  // namespace ispnmf::io
