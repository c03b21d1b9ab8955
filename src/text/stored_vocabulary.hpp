#pragma once

#include "text/tokenizer_settings.hpp"
#include "workflow/tasks/text_queries.hpp"
#include "workflow/text_model.hpp"

/// Applying the tokenizer and the vocabulary of a fitted model. Not collective: call these on process 0.
namespace ispnmf::text {

/// Throws an InputError if the terms of `model` do not correspond to its features.
TokenizerSettings restore_tokenizer_settings(const workflow::TextModel& model);

workflow::QueryCounts count_model_terms(const workflow::TextModel& model,
                                        const std::vector<std::string>& queries);

}  // namespace ispnmf::text
