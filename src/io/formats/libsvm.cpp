#include <algorithm>
#include <cmath>
#include <format>

#include "io/formats/formats.hpp"
#include "io/formats/line_entries.hpp"
#include "io/loading/labels.hpp"

// LIBSVM and SVMlight: one sample per line, as "LABEL [qid:N] INDEX:VALUE ... [# comment]". The indices are
// one-based, unless the file contains the index 0.
namespace ispnmf::io {
namespace {

struct LibsvmEntry {
  Index index;
  double value;
};

/// Returns the tokens of `line` without its comment and query identifier.
std::vector<std::string> split_libsvm_line(std::string_view line) {
  std::vector<std::string> tokens =
      split_tokens(trim_whitespace(line.substr(0, line.find_first_of("#\x1A"))));
  std::erase_if(tokens, [](const std::string& token) { return token.starts_with("qid:"); });
  return tokens;
}

std::optional<LibsvmEntry> try_parse_libsvm_entry(std::string_view token) {
  const std::size_t colon_index = token.find(':');
  if (colon_index == std::string_view::npos) return {};
  const double index = try_parse_number(token.substr(0, colon_index)).value_or(-1);
  const std::optional<double> value = try_parse_number(token.substr(colon_index + 1));
  if (!value || !(index >= 0 && index < kMaxAxisLength && index == std::floor(index))) return {};
  return LibsvmEntry{static_cast<Index>(index), *value};
}

/// Calls `handle_entry` for each entry. Returns the label, which may be empty, or nullopt if `line` has no
/// sample.
template <class Handler>
std::optional<std::string> parse_libsvm_line(std::string_view line, const Handler& handle_entry) {
  const std::vector<std::string> tokens = split_libsvm_line(line);
  if (tokens.empty()) return {};
  const bool has_label = !tokens[0].contains(':');
  for (const std::string& token : std::span(tokens).subspan(has_label ? 1 : 0)) {
    const std::optional<LibsvmEntry> entry = try_parse_libsvm_entry(token);
    if (!entry)
      throw Error(std::format("expected INDEX:VALUE with an index below {}, got {}", kMaxAxisLength,
                              format_excerpt(token)));
    handle_entry(*entry);
  }
  return has_label ? tokens[0] : "";
}

/// Returns the line number of each sample, followed by the first index, the last index and the entry count.
std::vector<Index> scan_libsvm_file(const TextFile& file, std::vector<std::string>& labels) {
  std::vector<Index> scan_index;
  Index first_index = 1;
  Index last_index = 0;
  Index entry_count = 0;
  TextReader text_reader(file);
  for_each_line(text_reader, [&](std::string_view line) {
    const std::optional<std::string> label = parse_libsvm_line(line, [&](const LibsvmEntry& entry) {
      first_index = std::min(first_index, entry.index);
      last_index = std::max(last_index, entry.index);
      ++entry_count;
    });
    if (!label) return;
    labels.push_back(*label);
    scan_index.push_back(text_reader.get_line_number());
  });
  if (entry_count == 0) throw Error("the file has no INDEX:VALUE entry");
  for (std::size_t row = 0; row < labels.size(); ++row)
    labels[row] = validate_utf8(std::move(labels[row]), scan_index[row]);
  if (std::ranges::all_of(labels, &std::string::empty)) labels.clear();
  scan_index.insert(scan_index.end(), {first_index, last_index, entry_count});
  return scan_index;
}

Source open_libsvm(const OpenRequest& request) {
  std::vector<std::string> labels;
  if (request.scan_index.empty()) request.scan_index = scan_libsvm_file(request.text, labels);
  const std::vector<Index> line_numbers(request.scan_index.begin(), request.scan_index.end() - 3);
  const std::span totals = std::span(request.scan_index).last<3>();
  const Index first_index = totals[0];
  const auto parse_line = [=](std::string_view line, Index line_number, EntryBatch& batch) {
    const Index row = std::ranges::lower_bound(line_numbers, line_number) - line_numbers.begin();
    parse_libsvm_line(line, [&](const LibsvmEntry& entry) {
      batch.add_entry(row, entry.index - first_index, entry.value);
    });
  };
  Source source = make_line_entry_source(request.text, line_numbers.back(), parse_line,
                                         std::ssize(line_numbers), totals[1] - first_index + 1, totals[2]);
  source.sample_axis = Axis::kRows;
  source.read_labels = [labels = std::move(labels)](const std::string& requested_name) {
    return requested_name.empty() ? parse_labels(labels) : List();
  };
  return source;
}

/// Tests the first line that has more than a label.
bool is_libsvm(const FileProbe& probe) {
  constexpr Index kMaxSampledLineCount = 64;
  constexpr std::size_t kMaxSampledLength = 4096;
  TextReader text_reader(probe.text);
  for (Index line_index = 0; line_index < kMaxSampledLineCount; ++line_index) {
    const std::string_view line = text_reader.read_next_line().value_or("");
    std::vector<std::string> tokens = split_libsvm_line(line.substr(0, kMaxSampledLength));
    if (tokens.empty()) continue;
    if (line.size() > kMaxSampledLength) {
      tokens.pop_back();  // it may be truncated
      if (tokens.size() < 2) return false;
    }
    if (!try_parse_libsvm_entry(tokens[0]) &&
        tokens[0].find_first_not_of("0123456789+-.,eE") != std::string::npos)
      return false;
    if (tokens.size() > 1)
      return std::all_of(tokens.begin() + 1, tokens.end(),
                         [](const std::string& token) { return try_parse_libsvm_entry(token).has_value(); });
  }
  return false;
}

}  // namespace

const Format kLibsvmFormat{"LIBSVM", is_libsvm, open_libsvm};

}  // namespace ispnmf::io
