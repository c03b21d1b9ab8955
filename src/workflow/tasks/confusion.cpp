#include "workflow/tasks/confusion.hpp"

#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <format>

#include "core/strings.hpp"

namespace ispnmf::workflow {
namespace {

constexpr Index kMaxStoredClassCount = 2000;

/// Returns `labels` as strings, with a number such as "1.0" normalized to "1".
std::vector<std::string> normalize_class_names(const List& labels) {
  std::vector<std::string> names = format_list(labels);
  for (std::string& name : names) {
    double number = 0;
    if (name.ends_with(".0") && boost::conversion::try_lexical_convert(name, number))
      name.resize(name.size() - 2);
  }
  return names;
}

}  // namespace

void add_confusion_matrix(const JobContext& job, List model_labels, ResultData& result) {
  std::vector<std::string> class_names;
  std::map<std::string, Index> class_indices;
  const auto get_class_index = [&](const std::string& name) {
    const auto [entry, is_new] = class_indices.try_emplace(name, class_names.size());
    if (is_new) class_names.push_back(name);
    return entry->second;
  };
  std::visit([](auto& labels) { std::ranges::sort(labels); }, model_labels);
  for (const std::string& name : normalize_class_names(model_labels)) get_class_index(name);
  const Index model_class_count = std::ssize(class_names);

  Index scored_count = 0;
  Index correct_count = 0;
  Index unknown_class_count = 0;
  std::vector<std::array<Index, 2>> index_pairs;  // the predicted class and the true class
  const std::vector<std::string> true_names = normalize_class_names(job.annotations.labels);
  const std::vector<std::string> predicted_names = normalize_class_names(result.lists.at("predicted"));
  for (const auto& [true_name, predicted_name] : std::views::zip(true_names, predicted_names)) {
    if (true_name.empty()) continue;
    const Index true_index = get_class_index(true_name);
    scored_count += 1;
    correct_count += true_name == predicted_name ? 1 : 0;
    unknown_class_count += true_index >= model_class_count ? 1 : 0;
    if (!predicted_name.empty()) index_pairs.push_back({get_class_index(predicted_name), true_index});
  }
  if (unknown_class_count > 0) {
    job.log_warning(
        std::format("{} of the {} labelled samples are of a class that the model does not have, such as {}",
                    unknown_class_count, scored_count, format_excerpt(class_names.back())));
  }

  scored_count = job.comm.reduce_sum(scored_count);
  if (scored_count == 0) return;
  result.attributes["/"]["accuracy"] =
      static_cast<double>(job.comm.reduce_sum(correct_count)) / static_cast<double>(scored_count);
  const Index class_count = job.comm.reduce_sum(std::ssize(class_names));
  if (class_count > kMaxStoredClassCount) return;
  Matrix<Index> counts = Matrix<Index>::Zero(class_count, class_count);  // a column is a row of the file
  for (const auto& [predicted_index, true_index] : index_pairs) counts(predicted_index, true_index) += 1;
  result.arrays["confusion"] = make_array(job.comm.reduce_sum(std::move(counts)));
  result.lists["classes"] = std::move(class_names);
}

}  // namespace ispnmf::workflow
