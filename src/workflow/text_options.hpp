#pragma once

#include "core/option_table.hpp"
#include "workflow/data_source.hpp"

namespace ispnmf::workflow {

/// Declares the options that turn documents into term counts. They are stored in
/// `InputOptions::text_options`.
std::vector<Option<InputOptions>> bind_text_options();

/// These interpret --stop-words. The path is empty if it names no file.
bool uses_built_in_stop_words(const InputOptions& options);
std::string get_stop_words_path(const InputOptions& options);

/// Throws an OptionError with `reason` if `options` has a text option that did not come from a preset.
void reject_text_options(const InputOptions& options, const std::string& reason);

}  // namespace ispnmf::workflow
