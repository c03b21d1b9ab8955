#include "api/weights_options.hpp"

namespace ispnmf::api {

OptionGroup make_weights_group() {
  return {"Weights",
          {{.name = "weights",
            .type = OptionType::kString,
            .value_name = "NAME|FILE",
            .help = "a matrix like the input, with each entry's weight in the loss"},
           {.name = "uncertainties",
            .type = OptionType::kString,
            .value_name = "NAME|FILE",
            .help = "the same with standard deviations, whose weight is 1 / their square"}}};
}

workflow::WeightsInput get_weights_input(const CommandContext& context, const FitOptions& options,
                                         const workflow::InputOptions& input_options) {
  workflow::WeightsInput input{.are_uncertainties = context.options.contains("uncertainties")};
  if (input.are_uncertainties &&
      (context.options.contains("weights") || options.preprocess != Preprocess::kNone ||
       options.normalize == Normalize::kL2)) {
    throw OptionError(
        "uncertainties",
        "does not work with --weights, --preprocess or --normalize: they are in the input's units");
  }
  if (!context.options.contains(input.get_option_name())) return input;
  input.name = context.get_string(input.get_option_name());
  if (input.name.empty()) throw OptionError(input.get_option_name(), "is empty");

  std::error_code ignored_error;
  const bool is_file = input_options.path.empty() || std::filesystem::exists(input.name, ignored_error);
  if (!is_file && !input_options.joined_paths.empty())
    throw OptionError(input.get_option_name(), "must name a file if there are several inputs");
  workflow::InputOptions source_options = input_options;
  if (is_file) source_options.path = input.name;
  // The options that describe the input's layout apply only to a file of the same type.
  if (source_options.path.extension() != input_options.path.extension())
    source_options = {.path = input.name, .reads_missing_as_nan = input_options.reads_missing_as_nan};
  source_options.dataset = is_file ? "" : input.name;
  source_options.labels.clear();
  source_options.joined_paths.clear();
  source_options.is_batch_key_optional = true;
  source_options.requires_raw_counts.reset();
  source_options.renames_repeated_features = input_options.renames_repeated_features ||
                                             input_options.requires_raw_counts.value_or(false) ||
                                             !input_options.joined_paths.empty();
  context.call.protect_input(source_options);
  input.open_source = [&context, source_options](std::optional<workflow::Axis> sample_axis) {
    workflow::InputOptions oriented_options = source_options;
    oriented_options.sample_axis = sample_axis;
    return context.call.get_files().open_input(oriented_options);
  };
  return input;
}

}  // namespace ispnmf::api
