#include "io/loading/labels.hpp"

#include <format>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/name_alignment.hpp"
#include "io/formats/formats.hpp"
#include "io/loading/label_text.hpp"
#include "io/streams/descriptor.hpp"
#include "io/tables/cells.hpp"

namespace ispnmf::io {
namespace {

constexpr LabelKind kClassLabels{"labels", "label", "labels", is_label_column_name};
constexpr LabelKind kBatchLabels{"batch-key", "batch", "batches",
                                 [](std::string_view name) { return to_lower_case(name) == "batch"; }};

LabelFile read_label_file(const std::filesystem::path& path, const Source& input_source, Axis sample_axis,
                          const std::vector<std::string>& sample_names, const LabelKind& kind) {
  if (path.extension() == ".cls" || is_text_table(path))
    return read_text_labels(path, input_source, sample_axis, sample_names, kind);
  std::vector<Index> scan_index;
  const Source source = open_source({path}, ReadTarget::kLabels, scan_index);
  LabelFile file{source.read_labels(&kind == &kClassLabels ? "" : kind.list_name)};
  if (count_items(file.labels) == 0) {
    const auto* array_reader = std::get_if<DenseArrayReader>(&source.storage);
    if (array_reader == nullptr || std::min(array_reader->row_count, array_reader->column_count) != 1 ||
        source.stored_count > kMaxAxisLength) {
      throw Error(std::format("the file contains a {} x {} matrix, expected a vector of {}", source.row_count,
                              source.column_count, kind.list_name));
    }
    file.labels = array_reader->read_list();
  }
  const List names = source.read_names(source.sample_axis.value_or(Axis::kRows));
  if (count_items(names) == count_items(file.labels)) file.sample_names = format_list(names);
  return file;
}

/// Returns the labels of the file `path`, in the order of the samples of `source`. Extends
/// `annotations.notice` if they are paired by position.
List load_label_file(const std::string& path, const Source& source, Axis sample_axis, const LabelKind& kind,
                     Annotations& annotations) {
  const analysis::NamedAxis input_axis{"the input", format_list(annotations.sample_names),
                                       source.get_extent(sample_axis)};
  LabelFile file = read_label_file(path, source, sample_axis, input_axis.names, kind);
  const analysis::NamedAxis file_axis{std::format("the {} file", kind.item_name),
                                      std::move(file.sample_names), count_items(file.labels)};
  // The caller reports a label count that differs from the sample count.
  if (file_axis.length != input_axis.length && (file_axis.names.empty() || input_axis.names.empty()))
    return std::move(file.labels);
  try {
    const analysis::AxisAlignment alignment =
        analysis::align_axes("sample", input_axis, file_axis, analysis::Coverage::kAll);
    if (!annotations.notice.empty() && !alignment.position_notice.empty()) annotations.notice += "; ";
    annotations.notice += alignment.position_notice;
    return select_items(file.labels, alignment.reference_indices);
  } catch (const InputError& error) {
    if (analysis::count_shared_names(file_axis.names, format_list(annotations.feature_names)) == 0) throw;
    throw Error(std::format("{0}. The {2} file names the {1}: if the samples are {1}, pass --samples-in {1}",
                            error.what(), get_axis_name(get_other_axis(sample_axis)), kind.item_name));
  }
}

std::string describe_sample_columns(const Source& source) {
  constexpr std::size_t kMaxListedCount = 40;
  const std::vector<std::string> names = source.list_sample_columns();
  if (names.empty()) return "the input has no per-sample columns";
  return std::format(
      "the input has {}{}",
      join_values(names | std::views::take(kMaxListedCount) | std::views::transform(format_excerpt), ", "),
      names.size() > kMaxListedCount ? std::format(" and {} more", names.size() - kMaxListedCount) : "");
}

std::string describe_count_mismatch(const std::string& owner, Index item_count, const Source& source,
                                    Axis sample_axis, const LabelKind& kind) {
  std::string message = std::format("{} contains {} {}, but there are {} samples", owner, item_count,
                                    kind.list_name, source.get_extent(sample_axis));
  if (item_count == source.get_extent(get_other_axis(sample_axis))) {
    message +=
        std::format(". The {1} count equals the number of {0}: if the samples are {0}, pass --samples-in {0}",
                    get_axis_name(get_other_axis(sample_axis)), kind.item_name);
  }
  return message;
}

/// Returns one item per sample from the object `name` of `source`, or else from the file `name`.
List load_sample_column(const std::string& name, const Source& source, Axis sample_axis,
                        const LabelKind& kind, Annotations& annotations) {
  List items = source.read_labels(name);
  if (name == "labels" && count_items(items) == 0) items = source.read_labels("");
  if (count_items(items) == 0) {
    std::error_code ignored_error;
    if (!std::filesystem::is_regular_file(name, ignored_error))
      throw Error(std::format("there is no data set, column or file {} for --{}; {}", name, kind.option_name,
                              describe_sample_columns(source)));
    items = run_with_error_context<Error>(std::format("--{} {}", kind.option_name, name), [&] {
      return load_label_file(name, source, sample_axis, kind, annotations);
    });
  }
  if (count_items(items) != source.get_extent(sample_axis))
    throw Error(describe_count_mismatch(name, count_items(items), source, sample_axis, kind));
  return items;
}

/// Throws an Error if `annotations.batches`, which `batch_key` names, has a real number or an unknown item.
void validate_batches(const Annotations& annotations, const std::string& batch_key) {
  const std::vector<std::string> batches = format_list(annotations.batches);
  const auto is_fractional = [](const std::string& batch) {
    const double number = try_parse_number(batch).value_or(0);
    return number > std::floor(number);
  };
  // Strings such as "0.5" are categories, unless they are a table's measurements, which rarely repeat.
  if (const auto real_batch = std::ranges::find_if(batches, is_fractional);
      real_batch != batches.end() &&
      (std::holds_alternative<std::vector<double>>(annotations.batches) ||
       2 * analysis::count_shared_names(batches, batches) > std::ssize(batches))) {
    throw Error(std::format(
        "--batch-key {} contains real numbers, such as {}, but a batch is a name or an integer; select "
        "another column, or convert this one to categories",
        batch_key, *real_batch));
  }
  const Index unknown_count = std::ranges::count(batches, "");
  if (unknown_count == 0) return;
  const Index sample_index = std::ranges::find(batches, "") - batches.begin();
  const std::vector<std::string> names = format_list(annotations.sample_names);
  throw Error(std::format(
      "--batch-key {} has a missing value for {} of the {} samples, such as the sample {}; assign each "
      "sample "
      "to a batch",
      batch_key, unknown_count, batches.size(),
      names.empty() ? std::format("{} (0-based)", sample_index) : format_excerpt(names[sample_index])));
}

/// Returns whether `cell` is the integer `number` without leading zeros, or in the real notation of pandas or
/// numpy.savetxt, as in "1.0" or "1.000e+00".
bool is_integer_spelling(std::string_view cell, double number) {
  if (std::abs(number) >= 0x1p53 || number != std::floor(number)) return false;
  if (cell.starts_with('+')) cell.remove_prefix(1);
  const std::string digits = std::to_string(static_cast<Index>(number));
  return cell == digits || cell == digits + ".0" ||
         (cell.contains('.') && (cell.contains("e+") || cell.ends_with("000")));
}

}  // namespace

bool is_label_column_name(std::string_view column_name) {
  const std::string name = to_lower_case(column_name);
  return name == "label" || name == "labels" || name == "class" || name == "target";
}

List parse_labels(std::vector<std::string> cells) {
  // "-" is a valid label as often as a missing-value token, so it is preserved.
  std::ranges::replace_if(
      cells, [](const std::string& cell) { return cell != "-" && is_missing_value(cell); }, "");
  std::vector<double> numbers(cells.size(), std::nan(""));
  std::unordered_map<double, std::string_view> spellings;
  bool are_integers = true;
  bool are_round_trip_exact = true;
  for (auto&& [cell, number] : std::views::zip(cells, numbers)) {
    if (cell.empty()) continue;
    number = try_parse_number(cell).value_or(std::nan(""));
    if (!std::isfinite(number)) return cells;
    const auto [entry, is_new] = spellings.try_emplace(number, cell);
    if (entry->second != cell) return cells;
    if (!is_new) continue;
    are_integers = are_integers && is_integer_spelling(cell, number);
    are_round_trip_exact = are_round_trip_exact && format_value(number) == cell;
  }
  if (!are_integers && !are_round_trip_exact) return cells;
  return narrow_to_integers(std::move(numbers));
}

Annotations load_annotations(const Source& source, Axis sample_axis, const InputOptions& options) {
  const auto load_names = [&](Axis axis) {
    List list = source.read_names(axis);
    if (count_items(list) != source.get_extent(axis)) list = {};
    return list;
  };
  Annotations annotations{load_names(sample_axis), load_names(get_other_axis(sample_axis)), {}, {}};
  if (auto* names = std::get_if<std::vector<std::string>>(&annotations.feature_names);
      names != nullptr && (options.renames_repeated_features || options.requires_raw_counts.value_or(false)))
    *names = analysis::rename_repeated_names(std::move(*names));
  if (!options.batch_key.empty()) {
    annotations.batches =
        load_sample_column(options.batch_key, source, sample_axis, kBatchLabels, annotations);
    validate_batches(annotations, options.batch_key);
  }
  annotations.labels = options.labels.empty() ? source.read_labels("")
                                              : load_sample_column(options.labels, source, sample_axis,
                                                                   kClassLabels, annotations);
  const Index label_count = count_items(annotations.labels);
  if (label_count == source.get_extent(sample_axis)) return annotations;

  annotations.labels = {};  // the default labels belong to another matrix in the file
  if (label_count == source.get_extent(get_other_axis(sample_axis)))
    annotations.warning = describe_count_mismatch("the file", label_count, source, sample_axis, kClassLabels);
  return annotations;
}

}  // namespace ispnmf::io
