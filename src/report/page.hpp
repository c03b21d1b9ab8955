#pragma once

#include <string>
#include <vector>

#include "report/report_input.hpp"

namespace ispnmf::report {

/// Renders the results or checkpoints at `paths` as one HTML page without scripts or links. Runs on one
/// process. Throws an InputError with the path of a file whose contents are inconsistent.
std::string render_page(const std::vector<std::string>& paths, const ImageLayout& image_layout);

}  // namespace ispnmf::report
