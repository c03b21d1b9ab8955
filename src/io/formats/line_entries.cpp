#include "io/formats/line_entries.hpp"

#include <format>

namespace ispnmf::io {

void for_each_line(TextReader& text_reader, const std::function<void(std::string_view)>& handle_line) {
  while (const std::optional<std::string_view> line = text_reader.read_next_line()) {
    try {
      handle_line(*line);
    } catch (const Error& error) {
      throw Error(std::format("line {}: {}", text_reader.get_line_number(), error.what()));
    }
  }
}

Source make_line_entry_source(const TextFile& file, Index line_count, LineParser parse_line, Index row_count,
                              Index column_count, Index entry_count) {
  const auto scan_partition = [=, parse_line = std::move(parse_line)](
                                  int partition_index, int partition_count, const EntrySink& sink) {
    constexpr Index kBatchSize = 1 << 16;
    const Range line_range = Range{1, line_count}.get_partition(partition_index, partition_count);
    TextReader text_reader(file);
    EntryBatch batch;
    Index listed_count = 0;
    const auto flush_batch = [&] {
      if (batch.values.empty()) return;
      if (std::ranges::max(batch.row_indices) >= row_count ||
          std::ranges::max(batch.column_indices) >= column_count || std::ranges::min(batch.row_indices) < 0 ||
          std::ranges::min(batch.column_indices) < 0)
        throw Error("the file changed while it was read");
      batch.file_offset = text_reader.get_offset();
      listed_count += std::ssize(batch.values);
      sink(batch);
      batch.resize(0);
    };
    for (Index line_number = 1; line_number < line_range.end(); ++line_number) {
      const std::string_view line = text_reader.read_next_line().value_or("");
      if (line_number >= line_range.first) parse_line(line, line_number, batch);
      if (std::ssize(batch.values) >= kBatchSize) flush_batch();
    }
    flush_batch();
    return listed_count;
  };
  return {.element_type = "float64",
          .row_count = row_count,
          .column_count = column_count,
          .stored_count = entry_count,
          .storage = CoordinateStorage{entry_count, scan_partition}};
}

}  // namespace ispnmf::io
