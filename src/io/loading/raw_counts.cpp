#include "io/loading/raw_counts.hpp"

#include <format>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/strings.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kInspectedValueCount = 1 << 19;
constexpr Index kInspectedBlockCount = 8;

/// Exceeds log2 of any expression value: a whole library in counts per million has 19.9.
constexpr double kMaxLoggedValue = 25;

enum class ValueKind { kIntegers, kEstimates, kLogged, kScaled };

/// Returns the values of `block_count` evenly spaced blocks of rows of `array_reader`, or of columns.
std::vector<double> read_spaced_blocks(const DenseArrayReader& array_reader, bool uses_columns,
                                       Index block_count) {
  const Range all_lines{0, uses_columns ? array_reader.column_count : array_reader.row_count};
  const Index line_length =
      std::min(uses_columns ? array_reader.row_count : array_reader.column_count, kInspectedValueCount);
  const Range items{0, line_length};
  std::vector<double> values;
  for (Index block_index = 0; block_index < block_count && line_length > 0; ++block_index) {
    Range lines = all_lines.get_partition(block_index, block_count);
    lines.count = std::min(lines.count, ceil_div(kInspectedValueCount / block_count, line_length));
    if (lines.count == 0) continue;
    values.resize(values.size() + lines.count * line_length);
    array_reader.read_rectangle(uses_columns ? items : lines, uses_columns ? lines : items,
                                &values[values.size() - lines.count * line_length]);
  }
  return values;
}

/// Returns about kInspectedValueCount values of `source`. Those of a dense matrix are whole samples.
std::vector<double> read_inspected_values(const Source& source, Axis sample_axis) {
  if (std::max(source.row_count, source.column_count) > kMaxAxisLength) return {};  // rejected later
  if (const auto* array_reader = std::get_if<DenseArrayReader>(&source.storage)) {
    return read_spaced_blocks(*array_reader, source.is_column_major != (sample_axis == Axis::kColumns),
                              source.is_text ? 1 : kInspectedBlockCount);
  }
  if (const auto* matrix = std::get_if<CompressedStorage>(&source.storage))
    return read_spaced_blocks(matrix->values, /*uses_columns=*/false, kInspectedBlockCount);
  std::vector<double> values;
  // A scan may decompress the entire file.
  if (source.declares_integers || source.element_type.contains("int")) return values;
  const auto& entries = std::get<CoordinateStorage>(source.storage);
  const auto partition_count =
      static_cast<int>(std::clamp<Index>(entries.declared_count / kInspectedValueCount, 1, 1 << 16));
  std::mutex mutex;
  entries.scan_partition(0, partition_count, [&](const EntryBatch& batch) {
    const std::scoped_lock lock(mutex);
    values.append_range(batch.values);
  });
  return values;
}

/// Returns whether most `values` of at least `min_value` are near a positive integer, as counts remain after
/// the removal of ambient RNA. By chance, 30% are.
bool are_mostly_near_integers(const std::vector<double>& values, double min_value) {
  Index value_count = 0;
  Index near_count = 0;
  for (const double value : values) {
    if (value < min_value) continue;
    ++value_count;
    if (std::abs(value - std::round(value)) <= 0.15) ++near_count;
  }
  return 10 * near_count > 6 * value_count;
}

ValueKind classify_values(const Source& source, Axis sample_axis) {
  std::vector<double> values = read_inspected_values(source, sample_axis);
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  if (std::ranges::any_of(values, [](double value) { return value < 0; })) return ValueKind::kScaled;
  if (std::ranges::all_of(values, [](double value) { return value == std::floor(value); }))
    return ValueKind::kIntegers;
  if (source.is_log_transformed) return ValueKind::kLogged;
  // The logarithm of the most frequent count, 1, may be near an integer, so the larger values must be too.
  const bool are_estimates = std::ranges::max(values) > kMaxLoggedValue ||
                             (are_mostly_near_integers(values, 0.5) && are_mostly_near_integers(values, 1.5));
  return are_estimates ? ValueKind::kEstimates : ValueKind::kLogged;
}

std::string describe_values(const Source& source, ValueKind kind) {
  const std::string name = source.dataset.empty() ? "the matrix" : source.dataset;
  if (kind == ValueKind::kIntegers) return name + " has non-negative integers";
  if (kind == ValueKind::kEstimates)
    return name + " has estimated or normalized counts, which are not integers";
  if (kind == ValueKind::kScaled) return name + " is scaled or centred (it has negative values)";
  return source.is_log_transformed
             ? name + " is log-transformed (uns/log1p is set)"
             : std::format("{} appears log-transformed (its values are not integers, and at most {})", name,
                           kMaxLoggedValue);
}

/// The evidence in the path of a matrix that it has the raw counts, in descending order.
enum class NameEvidence { kMainMatrix, kCounts, kCountsVariant, kRawMatrix, kNone, kContrary };

NameEvidence evaluate_layer_name(const std::string& path) {
  const std::string lower_case_path = to_lower_case(path);
  const std::size_t layers_offset = lower_case_path.find("layers/");
  if (layers_offset == std::string::npos)
    return lower_case_path.contains("raw") ? NameEvidence::kRawMatrix : NameEvidence::kMainMatrix;
  const std::string name = lower_case_path.substr(layers_offset + std::string_view("layers/").size());
  const auto contains_any = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return name.contains(word); });
  };
  if (contains_any(
          {"log", "norm", "scale", "unspliced", "nascent", "ambiguous", "spanning", "mask", "binar"}))
    return NameEvidence::kContrary;
  if (name == "counts" || name == "count") return NameEvidence::kCounts;
  return contains_any({"count", "raw", "umi"}) ? NameEvidence::kCountsVariant : NameEvidence::kNone;
}

}  // namespace

Source open_raw_counts(const std::vector<std::string>& paths,
                       const std::function<Source(const std::string& path)>& open_matrix,
                       std::vector<Index>& scan_index) {
  if (!scan_index.empty()) return open_matrix(paths.at(scan_index[0]));
  scan_index = {0};
  std::map<Index, std::string> descriptions;  // by path index, of the inspected matrices with a relevant name
  std::vector<Index> named_estimates;
  std::vector<Index> unnamed_integers;
  const auto open_choice = [&](Index path_index) {
    scan_index = {path_index};
    Source source = open_matrix(paths[path_index]);
    descriptions.erase(path_index);
    source.notes.append_range(descriptions | std::views::values);
    return source;
  };
  using enum NameEvidence;
  for (const NameEvidence evidence : {kMainMatrix, kCounts, kCountsVariant, kRawMatrix, kNone}) {
    for (const auto& [path_index, path] : std::views::enumerate(paths)) {
      if (evaluate_layer_name(path) != evidence) continue;
      const Source source = open_matrix(path);
      const ValueKind kind = classify_values(source, source.sample_axis.value_or(Axis::kRows));
      if (evidence != kNone) descriptions[path_index] = describe_values(source, kind);
      if (evidence == kNone) {
        if (kind == ValueKind::kIntegers && source.element_type != "bool")
          unnamed_integers.push_back(path_index);
      } else if (kind == ValueKind::kIntegers) {
        return open_choice(path_index);
      } else if (kind == ValueKind::kEstimates) {
        named_estimates.push_back(path_index);
      }
    }
  }
  // A main matrix that is not logged may be normalized, so estimates in a layer of counts precede it.
  const auto is_count_layer = [&](Index path_index) {
    return evaluate_layer_name(paths[path_index]) == kCounts;
  };
  if (const auto layer = std::ranges::find_if(named_estimates, is_count_layer);
      layer != named_estimates.end())
    return open_choice(*layer);
  if (!named_estimates.empty()) return open_choice(named_estimates[0]);
  if (unnamed_integers.size() > 1) {
    throw Error(std::format(
        "the raw counts are ambiguous: {} all have non-negative integers; select one with --dataset",
        join_values(format_list(select_items(paths, unnamed_integers)), ", ")));
  }
  return open_choice(unnamed_integers.empty() ? 0 : unnamed_integers[0]);
}

void verify_raw_counts(Source& source, const InputOptions& options) {
  const ValueKind kind =
      classify_values(source, options.sample_axis.value_or(source.sample_axis.value_or(Axis::kRows)));
  const std::string description = describe_values(source, kind);
  if (kind == ValueKind::kIntegers || kind == ValueKind::kEstimates) {
    source.notes.push_back(description + ", and is taken as the raw counts (see --raw-counts)");
  } else if (!options.dataset.empty()) {
    source.notes.push_back(description + ", but is taken as the raw counts because --dataset selects it");
  } else {
    source.notes.insert(source.notes.begin(), description);
    const std::string alternatives = source.describe_alternatives();
    throw Error(
        std::format("the input has no raw counts: {}. Pass a file with the counts, or fit these values with "
                    "--raw-counts no, and under a preset also --library-size none --variable-genes none "
                    "--preprocess none{}",
                    join_values(source.notes, ", and "), alternatives.empty() ? "" : ". " + alternatives));
  }
}

}  // namespace ispnmf::io
