#pragma once

#include "io/formats/formats.hpp"

namespace ispnmf::io {

/// If `probe` is in a recognized format that has no reader, throws an Error with the name of the format and
/// one command that converts the file.
void reject_unsupported_format(const FileProbe& probe);

}  // namespace ispnmf::io
