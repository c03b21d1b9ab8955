#include "api/stored_model.hpp"
#include "core/strings.hpp"
#include "preprocess/steps/cell_filter.hpp"
#include "workflow/input.hpp"
#include "workflow/tasks/tasks.hpp"
#include "workflow/tasks/text_queries.hpp"

namespace ispnmf::api {
namespace {

/// Returns true if `path` is a directory or has the extension of a matrix format.
bool is_matrix_path(std::filesystem::path path) {
  constexpr std::array kExtensions{".csv", ".h5",  ".h5ad", ".hdf5", ".loom",
                                   ".mat", ".mtx", ".npy",  ".npz",  ".tsv"};
  std::error_code ignored_error;
  if (std::filesystem::is_directory(path, ignored_error)) return true;
  path = to_lower_case(path.string());
  return std::ranges::contains(kExtensions,
                               (path.extension() == ".gz" ? path.stem() : path).extension().string());
}

/// Returns the queries that are text, as counts of the model's features, or nullopt if the queries are a
/// matrix.
std::optional<InputMatrix> read_text_queries(const CommandContext& context,
                                             const workflow::ModelMetadata& model) {
  const std::vector<std::string>& tokens = context.operands.at("query");
  const std::string path = context.get_string("queries");
  const bool is_in_memory = context.request.input != nullptr;
  if (is_in_memory && (!tokens.empty() || !path.empty()))
    throw InputError("pass either queries in memory, or words or --queries, not both");
  if (!tokens.empty() && !path.empty()) throw InputError("give either words or --queries, not both");
  if (is_in_memory || (!path.empty() && (is_matrix_path(path) || context.options.contains("text-column"))))
    return std::nullopt;

  for (const auto& option : workflow::get_input_option_table().get_options()) {
    if (context.options.contains(option.spec.name))
      throw OptionError(option.spec.name, "applies only with a matrix in --queries");
  }
  if (tokens.empty() && path.empty()) throw InputError("the query is missing; see 'ispnmf search --help'");
  const std::vector<std::string> queries =
      path.empty() ? std::vector{join_values(tokens, " ")} : context.call.get_files().read_text_lines(path);
  const workflow::TextModel* text_model = model.annotations.text_model.get();
  const workflow::QueryTokenizer tokenizer =
      text_model != nullptr ? context.call.get_files().make_query_tokenizer(*text_model) : nullptr;
  return workflow::count_query_terms(context.call.get_comm(), model, queries, tokenizer,
                                     context.call.get_events());
}

CommandResult run_search_command(const CommandContext& context) {
  const Index max_hit_count =
      context.get_string("top") == "all" ? INT64_MAX : get_attribute<Index>(context.options, "top", 10);
  return visit_model(context, "sample_names", [&](auto model, workflow::ModelMetadata metadata) {
    model.options.missing = Missing::kNone;  // a term absent from a query is zero, not missing
    // A query is far smaller than a sample, and its terms are features of the fit's input.
    for (const OptionSpec& option : preprocess::declare_cell_filter_options())
      model.options.parameters.erase(option.name);
    if (model.model_data.arrays.contains(preprocess::kFeatureIndicesName)) {
      metadata.annotations.feature_names = model.model_data.lists[preprocess::kInputFeatureNamesName];
      metadata.root["features"] =
          get_attribute<Index>(model.model_data.attributes["model"], preprocess::kInputFeatureCountName);
    }
    const std::optional<InputMatrix> term_counts = read_text_queries(context, metadata);
    JobInput input = term_counts ? JobInput{&*term_counts} : context.get_input(context.get_string("queries"));
    input.options.text_model = metadata.annotations.text_model;
    if (!input.options.text_model)
      input.error_context =
          "--queries takes this as a matrix of counts; a file of phrases requires a name such as queries.txt";
    return context.call.run_task(*workflow::make_search_task(model, std::move(metadata), max_hit_count),
                                 input);
  });
}

}  // namespace

Command make_search_command() {
  const OptionGroup search_group{"Search",
                                 {{.name = "queries",
                                   .type = OptionType::kString,
                                   .value_name = "FILE",
                                   .help = "instead of words: a text file with one query per line, or a "
                                           "matrix of counts in any input format"},
                                  {.name = "top",
                                   .type = OptionType::kInteger,
                                   .value_name = "N|all",
                                   .range = {.min = 1},
                                   .help = "the number of documents to list for each query (default 10)",
                                   .keywords = {"all"}}}};
  OptionGroup matrix_group{"A matrix of queries", workflow::get_input_option_table().get_groups()[0].options};
  std::erase_if(matrix_group.options, [](const OptionSpec& option) {
    return std::ranges::contains(std::array{"labels", "batch-key", "join", "scene-shape"}, option.name);
  });
  return {{"search",
           "find a model's documents that match some words",
           {{"model"}, {.name = "query", .is_repeated = true, .is_required = false}},
           {search_group, matrix_group}},
          run_search_command};
}

}  // namespace ispnmf::api
