#pragma once

#include "io/streams/stream.hpp"

namespace ispnmf::io {

/// Converts `input` to UTF-8 from `encoding`, which is a name that iconv accepts.
std::shared_ptr<Stream> open_decoded_stream(std::shared_ptr<Stream> input, const std::string& encoding);

}  // namespace ispnmf::io
