#include "io/loading/source_reader.hpp"

#include <format>

#include "io/loading/labels.hpp"
#include "io/loading/load_ordered.hpp"
#include "io/loading/load_unordered.hpp"
#include "io/loading/utf8_list.hpp"
#include "io/streams/descriptor.hpp"
#include "parallel/memory.hpp"

namespace ispnmf::io {
namespace {

MatrixMetadata make_matrix_metadata(const InputOptions& options, const Source& source) {
  if (std::min(source.row_count, source.column_count) < 1 ||
      std::max(source.row_count, source.column_count) > kMaxAxisLength) {
    throw Error(std::format("{} has shape {} x {}, but each dimension must be between 1 and {}",
                            source.dataset.empty() ? "the matrix" : source.dataset, source.row_count,
                            source.column_count, kMaxAxisLength));
  }
  if (source.dataset.empty() && !options.dataset.empty())
    throw Error(
        std::format("--dataset does not apply: this format ({}) contains a single matrix", source.format));
  if (source.feature_selection.empty() && !options.feature_type.empty())
    throw Error(
        "--feature-type applies only to a 10x or AnnData matrix that lists the types of its features, and to "
        "an ENVI cube with bad bands");
  const Axis sample_axis = options.sample_axis.value_or(source.sample_axis.value_or(Axis::kRows));
  if (source.has_column_major_pixels && sample_axis == Axis::kColumns)
    throw Error("--samples-in columns requires an image stack in C order, got Fortran order");
  MatrixMetadata metadata{.format = source.format,
                          .dataset = source.dataset,
                          .type_name = source.element_type,
                          .sample_count = source.get_extent(sample_axis),
                          .feature_count = source.get_extent(get_other_axis(sample_axis)),
                          .entry_count = source.stored_count,
                          .is_sparse = !std::holds_alternative<DenseArrayReader>(source.storage),
                          .is_log_transformed = source.is_log_transformed,
                          .image_shape = source.image_shape,
                          .sample_axis = sample_axis,
                          .is_orientation_assumed = !options.sample_axis && !source.sample_axis,
                          .inferred_layout = source.layout_summary};
  metadata.feature_selection = source.feature_selection;
  metadata.notes = source.notes;
  const std::vector<Index>& image_shape = metadata.image_shape;
  if (image_shape.size() != 2 || image_shape[0] < 1 || metadata.feature_count % image_shape[0] != 0 ||
      metadata.feature_count / image_shape[0] != image_shape[1])
    metadata.image_shape.clear();
  return metadata;
}

class SourceReader final : public DataSource {
 public:
  SourceReader(const parallel::Communicator& comm, InputOptions options, Source source)
      : comm_(comm),
        options_(std::move(options)),
        source_(std::move(source)),
        metadata_(make_matrix_metadata(options_, source_)),
        is_transposed_(source_.is_column_major != (metadata_.sample_axis == Axis::kColumns)) {
    if (options_.is_batch_key_optional && !options_.batch_key.empty()) discard_absent_batch_key();
    auto* compressed_storage = std::get_if<CompressedStorage>(&source_.storage);
    if (compressed_storage == nullptr) return;
    NonzeroHistogram row_histogram(compressed_storage->row_offsets.row_count - 1);
    comm.run_on_root([&] { row_histogram = compute_row_histogram(*compressed_storage); });
    comm.broadcast_value(row_histogram.cumulative_counts);
    if (is_transposed_) {
      source_.storage = make_coordinate_storage(std::move(*compressed_storage), std::move(row_histogram),
                                                metadata_.sample_count);
    } else {
      histogram_ = std::move(row_histogram);
    }
  }

  const InputOptions& get_options() const override { return options_; }
  const MatrixMetadata& get_metadata() const override { return metadata_; }
  Index get_local_sample_count() const override { return compute_local_partition(get_sample_range()).count; }
  Index get_local_entry_count() const override {
    return count_stored_entries(compute_local_partition(get_sample_range()));
  }
  void read_local_block(matrix::ColumnBlock<float>& local_block) override {
    local_block = load_window<float>(get_sample_range());
  }
  void read_local_block(matrix::ColumnBlock<double>& local_block) override {
    local_block = load_window<double>(get_sample_range());
  }

  void stream_blocks(const std::function<void(Range, matrix::ColumnBlock<double>&)>& consume_block) override {
    // For transposed or coordinate storage each round scans the entire file, so the rounds are larger.
    const auto* entries = std::get_if<CoordinateStorage>(&source_.storage);
    const Index entries_per_round =
        Index{is_transposed_ || entries != nullptr ? 1 << 24 : 1 << 22} * comm_.get_size();
    const Index round_count = std::min(
        ceil_div(metadata_.entry_count + metadata_.sample_count, entries_per_round), metadata_.sample_count);
    if (entries != nullptr && round_count > 1 && !histogram_)
      run_with_path_context([&] {
        histogram_ = compute_entry_histogram(comm_, *entries, is_transposed_, metadata_.sample_count);
      });
    for (Index round_index = 0; round_index < round_count; ++round_index) {
      const Range sample_window = compute_partition(get_sample_range(), round_index, round_count);
      if (sample_window.count == 0) continue;
      matrix::ColumnBlock<double> block = load_window<double>(sample_window);
      const Range local_range = comm_.gather_partition(block.get_column_count()).get_block(comm_.get_rank());
      consume_block({sample_window.first + local_range.first, local_range.count}, block);
    }
  }

  void verify_shape() override {
    if (!source_.is_text) return;
    if (const auto* entries = std::get_if<CoordinateStorage>(&source_.storage)) {
      run_with_path_context(
          [&] { compute_entry_histogram(comm_, *entries, is_transposed_, metadata_.sample_count); });
    } else {
      stream_blocks([](Range, matrix::ColumnBlock<double>&) {});
    }
  }

  Annotations read_annotations() override {
    Annotations loaded_annotations;
    run_with_path_context([&] {
      comm_.run_on_root(
          [&] { loaded_annotations = load_annotations(source_, metadata_.sample_axis, options_); });
      comm_.run_on_root([&] {
        for (const auto& [name, list] : loaded_annotations.get_lists_by_name())
          validate_utf8_list(*list, name);
      });
    });
    return loaded_annotations;
  }

  std::string describe_other_matrices() override {
    std::string description_text;
    run_with_path_context(
        [&] { comm_.run_on_root([&] { description_text = source_.describe_alternatives(); }); });
    comm_.broadcast_value(description_text);
    return description_text;
  }

 private:
  /// Clears `options_.batch_key` unless the input has a column of that name. Collective.
  void discard_absent_batch_key() {
    bool has_column = false;
    comm_.run_on_root([&] { has_column = count_items(source_.read_labels(options_.batch_key)) > 0; });
    if (comm_.reduce_any(has_column)) return;
    metadata_.notes.push_back(
        std::format("without the model's --batch-key {}, so its samples are one batch", options_.batch_key));
    options_.batch_key.clear();
  }

  void run_with_path_context(const std::function<void()>& collective_function) const {
    run_with_error_context<InputError>(options_.path.string(), collective_function);
  }

  Range get_sample_range() const { return {0, metadata_.sample_count}; }

  Range compute_partition(Range sample_range, Index partition_index, Index partition_count) const {
    return histogram_ ? histogram_->compute_partition(sample_range, partition_index, partition_count)
                      : sample_range.get_partition(partition_index, partition_count);
  }

  Range compute_local_partition(Range sample_range) const {
    return compute_partition(sample_range, comm_.get_rank(), comm_.get_size());
  }

  Index count_stored_entries(Range sample_range) const {
    if (histogram_) return histogram_->count_nonzeros(sample_range);
    return metadata_.is_sparse ? ceil_div(metadata_.entry_count, comm_.get_size())
                               : sample_range.count * metadata_.feature_count;
  }

  /// Returns the peak memory in bytes for loading `local_range`, with `value_size` bytes per value.
  double estimate_load_bytes(Range local_range, double value_size) const {
    double bytes_per_entry = metadata_.is_sparse ? value_size + 4 : value_size;
    if (std::holds_alternative<CoordinateStorage>(source_.storage)) bytes_per_entry = 2 * (value_size + 8);
    const auto* array_reader = std::get_if<DenseArrayReader>(&source_.storage);
    if (array_reader != nullptr && array_reader->row_block_size == DenseArrayReader::kFullExtent)
      bytes_per_entry += value_size;
    return bytes_per_entry * static_cast<double>(count_stored_entries(local_range)) +
           8 * static_cast<double>(local_range.count);
  }

  template <class T>
  matrix::ColumnBlock<T> load_window(Range sample_window) const {
    matrix::ColumnBlock<T> local_block;
    run_with_path_context([&] {
      const Range sample_range = compute_local_partition(sample_window);
      parallel::require_memory(comm_, {estimate_load_bytes(sample_range, sizeof(T)), 0});
      if (const auto* entries = std::get_if<CoordinateStorage>(&source_.storage)) {
        local_block =
            load_entries<T>(comm_, *entries, is_transposed_, metadata_.feature_count, sample_window);
        return;
      }
      comm_.run_and_propagate_errors([&] {
        local_block = metadata_.is_sparse ? load_sparse_rows<T>(std::get<CompressedStorage>(source_.storage),
                                                                metadata_.feature_count, sample_range)
                                          : load_dense_block<T>(std::get<DenseArrayReader>(source_.storage),
                                                                is_transposed_, sample_range);
        if (source_.has_column_major_pixels)
          transpose_images(local_block, source_.image_shape[0], source_.image_shape[1]);
      });
    });
    return local_block;
  }

  const parallel::Communicator& comm_;
  InputOptions options_;
  Source source_;
  MatrixMetadata metadata_;
  bool is_transposed_;  // the samples are the columns of the storage
  std::optional<NonzeroHistogram> histogram_;
};

}  // namespace

std::unique_ptr<DataSource> make_data_source(const parallel::Communicator& comm, const InputOptions& options,
                                             Source source) {
  return std::make_unique<SourceReader>(comm, options, std::move(source));
}

}  // namespace ispnmf::io
