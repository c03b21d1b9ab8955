#include "workflow/text_model.hpp"

#include "ispnmf/format.hpp"
#include "preprocess/selection.hpp"

namespace ispnmf::workflow {
namespace {

constexpr const char* kTextGroupPath = "model/text";
constexpr const char* kStopWordsPath = "model/text/stop_words";
constexpr const char* kTermsPath = "model/text/terms";

}  // namespace

void save_text_model(const TextModel& model, ResultData& result) {
  result.attributes[kTextGroupPath] = model.settings;
  result.lists[kStopWordsPath] = model.stop_words;
  result.lists[kTermsPath] = model.terms;
}

std::shared_ptr<const TextModel> load_text_model(const ResultData& result) {
  if (!result.attributes.contains(kTextGroupPath)) return nullptr;
  const auto get_strings = [&](const char* path) {
    return result.lists.contains(path) ? format_list(result.lists.at(path)) : std::vector<std::string>();
  };
  const char* names_path = result.arrays.contains(preprocess::kFeatureIndicesName)
                               ? preprocess::kInputFeatureNamesName
                               : "feature_names";
  return std::make_shared<const TextModel>(result.attributes.at(kTextGroupPath), get_strings(kStopWordsPath),
                                           get_strings(kTermsPath), get_strings(names_path));
}

}  // namespace ispnmf::workflow
