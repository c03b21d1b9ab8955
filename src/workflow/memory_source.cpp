#include "workflow/memory_source.hpp"

#include <algorithm>
#include <format>

#include "ispnmf/error.hpp"
#include "parallel/runtime.hpp"

namespace ispnmf::workflow {
namespace {

Index count_values(const InputMatrix& input) {
  return std::visit([](auto values) { return std::ssize(values); }, input.values);
}

void validate_layout(const InputMatrix& input) {
  const Index value_count = count_values(input);
  const Index feature_count = input.feature_count;
  const Index sample_count = input.local_sample_count;
  if (std::min(feature_count, sample_count) < 0 || std::max(feature_count, sample_count) > kMaxAxisLength) {
    throw InputError(std::format("the input has {} local samples and {} features; each must be from 0 to {}",
                                 sample_count, feature_count, kMaxAxisLength));
  }
  if (!input.is_sparse()) {
    if (value_count == feature_count * sample_count) return;
    throw InputError(std::format("the dense input has {} values, expected {} x {}", value_count, sample_count,
                                 feature_count));
  }
  const auto are_offsets_valid = [&](auto offsets) {
    return std::ssize(offsets) == sample_count + 1 && offsets.front() == 0 && offsets.back() == value_count &&
           std::ranges::is_sorted(offsets);
  };
  if (!std::visit(are_offsets_valid, input.offsets))
    throw InputError(
        std::format("offsets must be {} ascending values from 0 to {}", sample_count + 1, value_count));
  const auto is_index_valid = [&](Index index) { return index >= 0 && index < feature_count; };
  if (std::ssize(input.feature_indices) != value_count ||
      !std::ranges::all_of(input.feature_indices, is_index_valid))
    throw InputError(std::format("feature_indices must be {} values in [0, {})", value_count, feature_count));
}

void validate_list_length(const char* name, const List& list, Index expected_count) {
  if (count_items(list) != 0 && count_items(list) != expected_count)
    throw InputError(std::format("{} has {} items, expected {}", name, count_items(list), expected_count));
}

class MemorySource final : public DataSource {
 public:
  MemorySource(const parallel::Communicator& comm, const InputMatrix& input)
      : comm_(comm), input_(input), sample_partition_(comm.gather_partition(input.local_sample_count)) {
    parallel::check_same_value(comm, "number of rows (features), even with no columns", input.feature_count);
    parallel::check_same_value(comm, "storage (dense or sparse) and value type",
                               2 * static_cast<Index>(input.values.index()) + (input.is_sparse() ? 1 : 0));
    metadata_.format = "memory";
    metadata_.type_name =
        std::holds_alternative<std::span<const float>>(input.values) ? "float32" : "float64";
    metadata_.sample_count = sample_partition_.get_total_count();
    metadata_.feature_count = input.feature_count;
    metadata_.entry_count = comm.reduce_sum(count_values(input));
    metadata_.is_sparse = input.is_sparse();
    if (comm.reduce_any(comm.is_root() && count_items(input.labels) > 0)) options_.labels = "labels";
    comm.run_and_propagate_errors([&] {
      validate_layout(input);
      if (!comm.is_root()) return;
      validate_list_length("sample_names", input.sample_names, metadata_.sample_count);
      validate_list_length("feature_names", input.feature_names, metadata_.feature_count);
      validate_list_length("labels", input.labels, metadata_.sample_count);
      validate_list_length("batches", input.batches, metadata_.sample_count);
    });
  }

  const InputOptions& get_options() const override { return options_; }
  const MatrixMetadata& get_metadata() const override { return metadata_; }
  Index get_local_sample_count() const override { return input_.local_sample_count; }
  Index get_local_entry_count() const override { return count_values(input_); }
  void read_local_block(matrix::ColumnBlock<float>& local_block) override {
    local_block = copy_block<float>();
  }
  void read_local_block(matrix::ColumnBlock<double>& local_block) override {
    local_block = copy_block<double>();
  }

  void stream_blocks(const std::function<void(Range, matrix::ColumnBlock<double>&)>& consume_block) override {
    matrix::ColumnBlock<double> block = copy_block<double>();
    consume_block(sample_partition_.get_block(comm_.get_rank()), block);
  }

  Annotations read_annotations() override {
    if (!comm_.is_root()) return {};
    return {input_.sample_names, input_.feature_names, input_.labels, {}, {}, input_.batches};
  }

  std::string describe_other_matrices() override { return {}; }

 private:
  template <class T>
  matrix::ColumnBlock<T> copy_block() const {
    matrix::ColumnBlock<T> block;
    if (input_.is_sparse()) {
      block.clear_columns(input_.feature_count, true);
      std::visit([&](auto offsets) { block.column_offsets.assign_range(offsets); }, input_.offsets);
      block.feature_indices.assign_range(input_.feature_indices);
      block.values.resize(get_local_entry_count());
    } else {
      block = matrix::ColumnBlock<T>::make_dense_block(input_.feature_count, input_.local_sample_count);
    }
    std::visit([&](auto values) { std::ranges::copy(values, block.values.data()); }, input_.values);
    if (input_.is_sparse()) block.sort_and_merge_entries();
    return block;
  }

  const parallel::Communicator& comm_;
  const InputMatrix& input_;
  parallel::Partition sample_partition_;
  InputOptions options_;
  MatrixMetadata metadata_;
};

}  // namespace

std::unique_ptr<DataSource> make_memory_source(const parallel::Communicator& comm, const InputMatrix& input) {
  return std::make_unique<MemorySource>(comm, input);
}

}  // namespace ispnmf::workflow
