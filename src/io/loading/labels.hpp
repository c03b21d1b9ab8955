#pragma once

#include "io/loading/source.hpp"

namespace ispnmf::io {

/// Returns the names, labels and batches of `source`. `options.labels` and `options.batch_key` each name an
/// object in the input, or else a file. If `options.labels` is empty, the input's default labels are used.
Annotations load_annotations(const Source& source, Axis sample_axis, const InputOptions& options);

/// Returns `cells` as numbers if they are plain integers, or reals that print as they are spelled. Otherwise
/// returns them as strings, so that "01" and "1.10" are preserved. Missing-value tokens such as NA become
/// unknown labels.
List parse_labels(std::vector<std::string> cells);

/// Returns whether `column_name` is "label", "labels", "class" or "target", ignoring case.
bool is_label_column_name(std::string_view column_name);

}  // namespace ispnmf::io
