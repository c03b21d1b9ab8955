#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ispnmf/result_data.hpp"

namespace ispnmf::workflow {

/// What a result stores in order to count the terms of new documents as its fit did. Only process 0 holds the
/// lists.
struct TextModel {
  Attributes settings;  ///< "text-column" and the tokenization options, with their defaults resolved
  std::vector<std::string> stop_words;
  std::vector<std::string> terms;          ///< the stem, or the pair of stems, of each feature
  std::vector<std::string> surface_forms;  ///< the most frequent spelling of each term: the feature names
};

/// Adds `model`, except for its surface forms, to `result` under "model/text".
void save_text_model(const TextModel& model, ResultData& result);

/// Returns the text model of `result`, or null if it was not fitted on documents.
std::shared_ptr<const TextModel> load_text_model(const ResultData& result);

}  // namespace ispnmf::workflow
