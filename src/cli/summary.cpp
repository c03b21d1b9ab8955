#include "cli/summary.hpp"

#include <format>
#include <nlohmann/json.hpp>

#include "ispnmf/format.hpp"

namespace ispnmf::cli {

Json convert_to_json(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [name, value] : attributes)
    std::visit([&](const auto& alternative) { object[name] = alternative; }, value);
  return object;
}

std::vector<std::string> get_strings(const ResultData& result, const std::string& name) {
  return result.lists.contains(name) ? format_list(result.lists.at(name)) : std::vector<std::string>();
}

namespace {

/// Adds the root attributes of a command that is not resumable, with its flags as JSON booleans.
void add_root_attributes(const ResultData& result, Json& summary) {
  if (result.attributes.contains("/")) summary.update(convert_to_json(result.attributes.at("/")));
  for (const char* name : {"sparse", "sample_names", "feature_names", "intact"}) {
    if (summary.contains(name)) summary[name] = summary[name] != 0;
  }
}

}  // namespace

void print_file_info(Console& console, const std::string& path, const ResultData& result, Json& summary) {
  add_root_attributes(result, summary);
  const Attributes& root = result.attributes.at("/");
  if (!root.contains("intact")) return;  // the library has described an input in its messages

  const auto format_attribute = [&](const char* name) {
    return root.contains(name) ? format_value(root.at(name)) : "?";
  };
  console.print_info(std::format(
      "{}: a {} of 'ispnmf {}' (version {}, format {}), {}", path, format_attribute("kind"),
      format_attribute("command"), format_attribute("version"), format_attribute("format_version"),
      summary["intact"] ? "checksum correct" : "CHANGED OR DAMAGED since it was written"));
  if (root.contains("samples")) {
    console.print_info(std::format("Input: {}, {} samples x {} features",
                                   get_attribute<std::string>(root, "input_path", "a matrix in memory"),
                                   format_attribute("samples"), format_attribute("features")));
    print_rank_table(console, result, summary);
    print_fit_outcome(console, root);
  }
  console.print_info("Options:");
  for (const auto& [name, value] : result.attributes.at("options"))
    console.print_info(std::format("  {} = {}", name, format_value(value)));
  console.print_info("Data sets:");
  for (const auto& [name, shape] : result.attributes.at("datasets")) {
    if (!name.starts_with("model/state/"))
      console.print_info(
          std::format("  /{} ({})", name, join_values(std::get<std::vector<std::int64_t>>(shape), " x ")));
  }
  summary["datasets"] = convert_to_json(result.attributes.at("datasets"));
  summary["options"] = convert_to_json(result.attributes.at("options"));
}

void summarize_output(const CommandResult& result, Json& summary) {
  add_root_attributes(result.data, summary);
  summary["output"] = result.output_path;
  for (const auto& [name, list] : result.data.lists) summary[name] = format_list(list);
}

void print_search_hits(Console& console, const CommandResult& result, Json& summary) {
  const NumericArray& hit_array = result.data.arrays.at("hits/samples");
  const std::span sample_indices = hit_array.get_values<std::int64_t>();
  const std::span scores = result.data.arrays.at("hits/scores").get_values<double>();
  const std::vector<std::string> queries = get_strings(result.data, "sample_names");
  const std::vector<std::string> sample_names = get_strings(result.data, "hits/sample_names");
  summary["model_path"] = get_attribute<std::string>(result.data.attributes.at("/"), "model_path");
  for (std::int64_t i = 0; i < hit_array.row_count; ++i) {
    const std::string query = queries.empty() ? std::to_string(i) : queries[i];
    const std::int64_t row_offset = i * hit_array.column_count;
    const bool has_hits = sample_indices[row_offset] >= 0;
    console.print_result("Query: " + replace_control_characters(query));
    if (!has_hits) console.print_result("  no word of it has any weight in the model");
    Json hits = Json::array();
    for (std::int64_t j = 0; has_hits && j < hit_array.column_count; ++j) {
      const std::int64_t sample_index = sample_indices[row_offset + j];
      const std::string name =
          sample_names.empty() ? std::to_string(sample_index) : sample_names[sample_index];
      console.print_result(std::format("  {:>3}  {:6.3f}  {}{}", j + 1, scores[row_offset + j],
                                       sample_names.empty() ? "sample " : "",
                                       replace_control_characters(name)));
      hits.push_back({{"sample", sample_index}, {"name", name}, {"score", scores[row_offset + j]}});
    }
    summary["results"].push_back({{"query", query}, {"hits", std::move(hits)}});
  }
}

}  // namespace ispnmf::cli
