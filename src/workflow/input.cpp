#include "workflow/input.hpp"

#include <cmath>
#include <format>

#include "ispnmf/error.hpp"
#include "ispnmf/format.hpp"
#include "workflow/text_options.hpp"

namespace ispnmf::workflow {
namespace {

/// Returns "PATH, DATASET: ", or an empty string for data in memory.
std::string format_input_prefix(const DataSource& source) {
  const std::string path = source.get_options().describe_paths();
  const std::string& dataset = source.get_metadata().dataset;
  return path.empty() ? "" : path + (dataset.empty() ? "" : ", " + dataset) + ": ";
}

std::string format_input_path_name(std::size_t input_index) {
  return input_index == 0 ? "input_path" : std::format("input_path_{}", input_index + 1);
}

}  // namespace

const OptionTable<InputOptions>& get_input_option_table() {
  // The input fingerprint covers the effect of the data-selection options, so only those that annotate the
  // samples are part of the job identity.
  static const auto table = OptionTable<InputOptions>().add_options(
      "Input",
      {bind_option(&InputOptions::dataset,
                   {.name = "dataset",
                    .type = OptionType::kString,
                    .value_name = "NAME",
                    .help = "the matrix inside the file, such as raw/X (default: the format's main matrix)",
                    .role = OptionRole::kExecution}),
       bind_option(
           &InputOptions::sample_axis,
           {.name = "samples-in",
            .help = "the sample axis (default: as the format or the names declare, else rows)",
            .role = OptionRole::kExecution},
           {{get_axis_name(Axis::kRows), Axis::kRows}, {get_axis_name(Axis::kColumns), Axis::kColumns}}),
       bind_option(
           &InputOptions::labels,
           {.name = "labels",
            .type = OptionType::kString,
            .value_name = "NAME|FILE",
            .help = "known classes, in a data set, an obs column, a table's column or a file ('labels' "
                    "selects the input's own); they only score a result, except with fit's --fisher"}),
       bind_option(&InputOptions::batch_key,
                   {.name = "batch-key",
                    .type = OptionType::kString,
                    .value_name = "NAME|FILE",
                    .help = "each sample's batch, in a data set, an obs column, a table's column or a file"}),
       bind_option(&InputOptions::feature_join,
                   {.name = "join",
                    .help = "the features of several inputs: those in all of them (default), or those in "
                            "any, with zeros where an input lacks one",
                    .role = OptionRole::kExecution},
                   {{"intersection", FeatureJoin::kIntersection}, {"union", FeatureJoin::kUnion}}),
       bind_option(&InputOptions::requires_raw_counts,
                   {.name = "raw-counts",
                    .type = OptionType::kBoolean,
                    .value_name = "yes|no",
                    .help = "without --dataset, find the matrix of raw counts, such as layers/counts or "
                            "raw/X, and reject a file without one (default no)",
                    .role = OptionRole::kExecution}),
       bind_option(&InputOptions::cube_layout,
                   {.name = "cube",
                    .value_name = "yes|no|bands-first|bands-last",
                    .help = "read an image cube as pixels by bands; yes takes an array as (height, width, "
                            "bands), and each image of a stack as a band (default: only for ENVI)",
                    .role = OptionRole::kExecution},
                   {{"yes", CubeLayout::kFormatDefault},
                    {"no", CubeLayout::kNone},
                    {"bands-first", CubeLayout::kBandsFirst},
                    {"bands-last", CubeLayout::kBandsLast}}),
       bind_option(&InputOptions::scene_shape,
                   {.name = "scene-shape",
                    .type = OptionType::kImageShape,
                    .value_name = "HEIGHTxWIDTH",
                    .help = "the samples of a matrix are the pixels of one image, row by row"}),
       bind_option(&InputOptions::has_header,
                   {.name = "header",
                    .type = OptionType::kBoolean,
                    .value_name = "yes|no",
                    .help = "whether a table's first row names its columns (default: inferred)",
                    .role = OptionRole::kExecution}),
       bind_option(&InputOptions::has_row_names,
                   {.name = "row-names",
                    .type = OptionType::kBoolean,
                    .value_name = "yes|no",
                    .help = "whether a table's first column names its rows (default: inferred)",
                    .role = OptionRole::kExecution}),
       bind_option(
           &InputOptions::format,
           {.name = "format",
            .type = OptionType::kString,
            .value_name = "NAME",
            .help =
                "the format (default: detected): 10x, images, tiff, envi, npy, npz, hdf5, matlab, idx, mtx, "
                "bag-of-words, libsvm, triplets, table or documents",
            .role = OptionRole::kExecution}),
       bind_option(
           &InputOptions::encoding,
           {.name = "encoding",
            .type = OptionType::kString,
            .value_name = "NAME",
            .help = "the encoding of text inputs and label files, such as utf-16 or cp1252 (default utf-8)",
            .role = OptionRole::kExecution}),
       bind_option(&InputOptions::text_column,
                   {.name = "text-column",
                    .type = OptionType::kString,
                    .value_name = "NAME",
                    .help = "the column of a table, or the field of JSON Lines, that holds documents",
                    .role = OptionRole::kExecution}),
       bind_option(&InputOptions::sheet,
                   {.name = "sheet",
                    .type = OptionType::kString,
                    .value_name = "NAME|N",
                    .help = "the sheet of a workbook (default: the only one with numbers)",
                    .role = OptionRole::kExecution}),
       bind_option(&InputOptions::drop_columns,
                   {.name = "drop-columns",
                    .type = OptionType::kString,
                    .value_name = "LIST",
                    .help = "columns of a table to ignore, by name or one-based index",
                    .role = OptionRole::kExecution}),
       bind_option(&InputOptions::drop_rows, {.name = "drop-rows",
                                              .type = OptionType::kString,
                                              .value_name = "LIST",
                                              .help = "rows of a table to ignore, by name or one-based index",
                                              .role = OptionRole::kExecution}),
       bind_option(&InputOptions::keep_columns, {.name = "keep-columns",
                                                 .type = OptionType::kString,
                                                 .value_name = "LIST",
                                                 .help = "columns of a table to read as values in any case",
                                                 .role = OptionRole::kExecution}),
       bind_option(&InputOptions::keep_rows, {.name = "keep-rows",
                                              .type = OptionType::kString,
                                              .value_name = "LIST",
                                              .help = "rows of a table to read as values in any case",
                                              .role = OptionRole::kExecution}),
       bind_option(&InputOptions::decimal_separator,
                   {.name = "decimal",
                    .help = "a table's decimal separator; the other one groups thousands (default: inferred)",
                    .role = OptionRole::kExecution},
                   {{"point", '.'}, {"comma", ','}}),
       bind_option(&InputOptions::feature_type,
                   {.name = "feature-type",
                    .type = OptionType::kString,
                    .value_name = "NAME",
                    .help = "the features of a 10x or AnnData matrix to read (default: Gene Expression), or "
                            "all, which also reads ENVI's bad bands",
                    .role = OptionRole::kExecution})});
  static const auto table_with_text = OptionTable(table).add_options("Text", bind_text_options());
  return table_with_text;
}

std::string describe_matrix(const MatrixMetadata& metadata) {
  std::string description =
      std::format("{} samples ({}) x {} features, {} {}", format_count(metadata.sample_count),
                  get_axis_name(metadata.sample_axis), format_count(metadata.feature_count),
                  metadata.is_sparse ? "sparse" : "dense", metadata.type_name);
  if (metadata.is_sparse) {
    const double entry_count =
        static_cast<double>(metadata.sample_count) * static_cast<double>(metadata.feature_count);
    const double percentage = 100 * static_cast<double>(metadata.entry_count) / entry_count;
    description += std::format(", {} stored ({:.{}g}%)", format_count(metadata.entry_count), percentage,
                               percentage < 99.5 ? 2 : 3);
  }
  if (!metadata.image_shape.empty())
    description += ", " + join_values(metadata.image_shape, " x ") + " images";
  if (!metadata.scene_shape.empty())
    description += std::format(", a scene of {} pixels", join_values(metadata.scene_shape, " x "));
  return description;
}

std::string describe_input(const DataSource& source) {
  const MatrixMetadata& metadata = source.get_metadata();
  std::string description = format_input_prefix(source) + describe_matrix(metadata);
  if (metadata.is_orientation_assumed) {
    description += std::format("; if the samples are the {0}, pass --samples-in {0}",
                               get_axis_name(get_other_axis(metadata.sample_axis)));
  }
  if (!metadata.feature_selection.empty())
    description += std::format("\n  with {} (see --feature-type)", metadata.feature_selection);
  if (!metadata.inferred_layout.empty()) description += std::format("\n  with {}", metadata.inferred_layout);
  for (const std::string& note : metadata.notes) description += "\n  " + note;
  return description;
}

void store_input_paths(const InputOptions& options, Attributes& root) {
  if (options.path.empty()) return;
  for (const auto& [input_index, path] : std::views::enumerate(options.list_paths()))
    root[format_input_path_name(input_index)] = std::filesystem::absolute(path).lexically_normal().string();
}

std::vector<std::filesystem::path> list_stored_input_paths(const Attributes& root) {
  std::vector<std::filesystem::path> paths;
  while (root.contains(format_input_path_name(paths.size())))
    paths.emplace_back(get_attribute<std::string>(root, format_input_path_name(paths.size())));
  return paths;
}

Annotations read_annotations(DataSource& source, EventHandler& events) {
  Annotations annotations = source.read_annotations();
  if (!annotations.warning.empty()) events.handle_message(MessageLevel::kWarning, annotations.warning);
  if (!annotations.notice.empty()) events.handle_message(MessageLevel::kInfo, "  " + annotations.notice);
  return annotations;
}

Annotations start_reading(DataSource& source, EventHandler& events) {
  if (!source.get_options().path.empty())
    events.handle_message(MessageLevel::kInfo, "Reading " + describe_input(source));
  return read_annotations(source, events);
}

template <class T>
std::string validate_input(const parallel::Communicator& comm, DataSource& source,
                           const matrix::ColumnBlock<T>& local_block, matrix::InputConstraints constraints) {
  const matrix::ValidationResult validation = matrix::validate_matrix(comm, local_block, constraints);
  // A double outside float's range is read as infinity, zero or a denormal.
  const bool is_narrowed = sizeof(T) == 4 && source.get_metadata().type_name == "float64";
  const bool has_underflow =
      validation.max_magnitude < 1e-30 && (validation.max_magnitude > 0 || !constraints.allows_all_zero);
  try {
    validation.require_valid_entries();
    if (is_narrowed && has_underflow) throw InputError("every entry is below 1e-30");
  } catch (const InputError& error) {
    std::string advice;
    if (validation.negative_entries.entry_count > 0) {
      advice = source.describe_other_matrices();
    } else if (is_narrowed && (has_underflow || std::isinf(validation.non_finite_entries.value))) {
      advice = "If the values are only beyond the range of single precision, use --precision double";
    }
    throw InputError(format_input_prefix(source) + error.what() + (advice.empty() ? "" : ". ") + advice);
  }
  return validation.format_fingerprint();
}

template <class T>
void require_unlogged_input(const parallel::Communicator& comm, DataSource& source,
                            const matrix::ColumnBlock<T>& local_block) {
  if (!source.get_metadata().is_log_transformed) return;
  // uns/log1p remains set when the counts are copied back into X, so integer entries overrule it.
  const auto is_fractional = [](T value) { return value > std::floor(value); };
  if (!comm.reduce_any(std::ranges::any_of(local_block.values, is_fractional))) return;
  const std::string alternatives = source.describe_other_matrices();
  throw InputError(std::format(
      "{}the matrix is already log-transformed (uns/log1p is set), and --preprocess log1p would transform it "
      "again; select the counts with --dataset, or fit without --preprocess{}",
      format_input_prefix(source), alternatives.empty() ? "" : ". " + alternatives));
}

template void require_unlogged_input(const parallel::Communicator&, DataSource&,
                                     const matrix::ColumnBlock<float>&);
template void require_unlogged_input(const parallel::Communicator&, DataSource&,
                                     const matrix::ColumnBlock<double>&);
template std::string validate_input(const parallel::Communicator&, DataSource&,
                                    const matrix::ColumnBlock<float>&, matrix::InputConstraints);
template std::string validate_input(const parallel::Communicator&, DataSource&,
                                    const matrix::ColumnBlock<double>&, matrix::InputConstraints);

}  // namespace ispnmf::workflow
