#include "io/loading/joined_source.hpp"

#include <format>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ranges>

#include "core/grouping.hpp"
#include "io/documents/detection.hpp"
#include "io/loading/balanced_blocks.hpp"
#include "io/loading/joined_names.hpp"
#include "io/loading/labels.hpp"
#include "io/loading/utf8_list.hpp"
#include "preprocess/steps/alignment.hpp"
#include "workflow/input.hpp"

namespace ispnmf::io {
namespace {

struct JoinedInput {
  std::unique_ptr<DataSource> source;
  Annotations annotations;
  std::vector<Index> target_indices = {};  ///< the joined index of each feature, or -1

  const MatrixMetadata& get_metadata() const { return source->get_metadata(); }
  std::string get_path() const { return source->get_options().path; }
};

void reject_repeated_paths(const std::vector<std::filesystem::path>& paths) {
  for (const auto& [index, path] : std::views::enumerate(paths)) {
    std::error_code ignored_error;
    for (const std::filesystem::path& earlier_path : paths | std::views::take(index)) {
      if (std::filesystem::equivalent(path, earlier_path, ignored_error))
        throw InputError(std::format("the inputs {} and {} are the same file; pass each input once",
                                     earlier_path.string(), path.string()));
    }
  }
}

/// Documents can be joined only if a model gives them one vocabulary.
void reject_joined_documents(const InputOptions& options) {
  if (!options.text_model && detect_documents(options).layout != DocumentLayout::kNone) {
    throw Error(
        "several inputs of documents would each have their own vocabulary; pass one directory that contains "
        "them or links to them, or one file");
  }
}

/// Concatenates the labels of `inputs`, as strings unless all have one type. An input without labels has
/// unknown ones.
List concatenate_labels(const std::vector<JoinedInput>& inputs) {
  const auto has_labels = [](const JoinedInput& input) { return count_items(input.annotations.labels) > 0; };
  if (std::ranges::none_of(inputs, has_labels)) return {};
  std::vector<std::string> labels;
  bool has_strings = false;
  for (const JoinedInput& input : inputs) {
    std::vector<std::string> input_labels = format_list(input.annotations.labels);
    input_labels.resize(input.get_metadata().sample_count);
    labels.append_range(input_labels);
    has_strings |=
        has_labels(input) && std::holds_alternative<std::vector<std::string>>(input.annotations.labels);
  }
  return has_strings ? labels : parse_labels(labels);
}

template <class T>
matrix::ColumnBlock<T> convert_to_sparse(const matrix::ColumnBlock<T>& dense_block) {
  matrix::ColumnBlock<T> block;
  block.clear_columns(dense_block.feature_count, true);
  for (Index j = 0; j < dense_block.get_column_count(); ++j) {
    dense_block.for_each_entry(j, [&](Index feature_index, T value) {
      if (value == 0) return;
      block.feature_indices.push_back(static_cast<std::int32_t>(feature_index));
      block.values.push_back(value);
    });
    block.column_offsets.push_back(std::ssize(block.values));
  }
  return block;
}

class JoinedSource final : public DataSource {
 public:
  JoinedSource(const parallel::Communicator& comm, InputOptions options,
               const workflow::InputOpener& open_single_input)
      : comm_(comm), options_(std::move(options)) {
    open_inputs(open_single_input);
    comm.run_on_root([&] { join_input_features(); });
    comm.broadcast_value(metadata_.feature_count);
    for (JoinedInput& input : inputs_) comm.broadcast_value(input.target_indices);
    join_metadata();
    join_image_shapes();
    comm.run_on_root([&] { join_sample_annotations(); });
    for (JoinedInput& input : inputs_) input.annotations = {};
  }

  const InputOptions& get_options() const override { return options_; }
  const MatrixMetadata& get_metadata() const override { return metadata_; }
  Index get_local_sample_count() const override {
    return Range{0, metadata_.sample_count}.get_partition(comm_.get_rank(), comm_.get_size()).count;
  }
  Index get_local_entry_count() const override {
    return metadata_.is_sparse ? ceil_div(metadata_.entry_count, comm_.get_size())
                               : get_local_sample_count() * metadata_.feature_count;
  }
  void read_local_block(matrix::ColumnBlock<float>& local_block) override {
    local_block = load_block<float>();
  }
  void read_local_block(matrix::ColumnBlock<double>& local_block) override {
    local_block = load_block<double>();
  }

  void stream_blocks(const std::function<void(Range, matrix::ColumnBlock<double>&)>& consume_block) override {
    Index first_sample_index = 0;
    for (const JoinedInput& input : inputs_) {
      input.source->stream_blocks([&](Range local_range, matrix::ColumnBlock<double>& block) {
        align_block(input, block);
        consume_block({first_sample_index + local_range.first, local_range.count}, block);
      });
      first_sample_index += input.get_metadata().sample_count;
    }
  }

  Annotations read_annotations() override { return annotations_; }
  std::string describe_other_matrices() override { return {}; }

 private:
  /// A file of labels or batches lists the joined samples, so its option moves to `list_file_options_`.
  void open_inputs(const workflow::InputOpener& open_single_input) {
    InputOptions single_options = options_;
    single_options.joined_paths.clear();
    single_options.feature_join.reset();
    const auto is_file = [&](const std::string& name) {
      std::error_code ignored_error;
      return comm_.reduce_any(comm_.is_root() && std::filesystem::is_regular_file(name, ignored_error));
    };
    if (is_file(options_.labels)) std::swap(list_file_options_.labels, single_options.labels);
    if (!options_.is_batch_key_optional && is_file(options_.batch_key))
      std::swap(list_file_options_.batch_key, single_options.batch_key);
    comm_.run_on_root([&] { reject_repeated_paths(options_.list_paths()); });
    bool has_batch_key = !list_file_options_.batch_key.empty();
    for (const std::filesystem::path& path : options_.list_paths()) {
      single_options.path = path;
      run_with_error_context<InputError>(
          path.string(), [&] { comm_.run_on_root([&] { reject_joined_documents(single_options); }); });
      std::unique_ptr<DataSource> source = open_single_input(single_options);
      has_batch_key |= !source->get_options().batch_key.empty();
      Annotations annotations = source->read_annotations();
      if (!annotations.warning.empty()) annotations_.warning = path.string() + ": " + annotations.warning;
      metadata_.notes.push_back(boost::replace_all_copy(workflow::describe_input(*source), "\n", "\n  "));
      inputs_.push_back({std::move(source), std::move(annotations)});
    }
    if (!has_batch_key) options_.batch_key.clear();
    options_.text_options.clear();  // a preset's, which a result must not store
    if (!options_.dataset.empty()) options_.dataset = inputs_[0].get_metadata().dataset;
  }

  void join_input_features() {
    std::vector<analysis::NamedAxis> axes;
    axes.reserve(inputs_.size());
    for (const JoinedInput& input : inputs_)
      axes.push_back({input.get_path(), format_list(input.annotations.feature_names),
                      input.get_metadata().feature_count});
    const auto feature_join = options_.feature_join.value_or(workflow::FeatureJoin::kIntersection);
    JoinedFeatures features = join_features(axes, feature_join);
    metadata_.feature_count = features.feature_count;
    annotations_.feature_names = std::move(features.names);
    for (auto&& [input, target_indices] : std::views::zip(inputs_, features.target_indices))
      input.target_indices = std::move(target_indices);
    metadata_.notes.append_range(features.position_notices);
    metadata_.notes.push_back(std::format("kept the {} features that are in {} input (see --join)",
                                          format_count(features.feature_count),
                                          feature_join == workflow::FeatureJoin::kUnion ? "any" : "every"));
    const Index min_feature_count = std::ranges::min(axes, {}, &analysis::NamedAxis::length).length;
    if (2 * features.feature_count < min_feature_count) {
      annotations_.warning = std::format(
          "only {} features are in every input, although each input has at least {}; check that they name "
          "their features in the same way",
          format_count(features.feature_count), format_count(min_feature_count));
    }
  }

  void join_metadata() {
    const MatrixMetadata& first_metadata = inputs_[0].get_metadata();
    metadata_.format = "joined";
    metadata_.type_name = first_metadata.type_name;
    metadata_.sample_axis = first_metadata.sample_axis;
    for (const JoinedInput& input : inputs_) {
      const MatrixMetadata& metadata = input.get_metadata();
      const Index kept_count = metadata.feature_count - std::ranges::count(input.target_indices, -1);
      metadata_.sample_count += metadata.sample_count;
      metadata_.entry_count += std::min(metadata.entry_count, metadata.sample_count * kept_count);
      metadata_.is_sparse |= metadata.is_sparse || kept_count < metadata_.feature_count;
      metadata_.is_log_transformed |= metadata.is_log_transformed;
      if (metadata.type_name != metadata_.type_name) metadata_.type_name = "float64";
    }
    if (metadata_.sample_count > kMaxAxisLength)
      throw InputError(std::format("the inputs have {} samples, expected at most {}", metadata_.sample_count,
                                   kMaxAxisLength));
  }

  /// Keeps an image shape that all inputs share, and stacks scenes of equal width.
  void join_image_shapes() {
    const MatrixMetadata& first_metadata = inputs_[0].get_metadata();
    metadata_.image_shape = first_metadata.image_shape;
    metadata_.scene_shape = first_metadata.scene_shape;
    for (const JoinedInput& input : inputs_) {
      const MatrixMetadata& metadata = input.get_metadata();
      if (!metadata.image_shape.empty() && !first_metadata.image_shape.empty() &&
          metadata.image_shape != first_metadata.image_shape) {
        throw InputError(std::format("the images of {} are {}, but those of {} are {}", input.get_path(),
                                     join_values(metadata.image_shape, " x "), inputs_[0].get_path(),
                                     join_values(first_metadata.image_shape, " x ")));
      }
      if (metadata.feature_count != metadata_.feature_count) metadata_.image_shape.clear();
      if (metadata.scene_shape.empty() || metadata_.scene_shape.empty() ||
          metadata.scene_shape[1] != metadata_.scene_shape[1])
        metadata_.scene_shape.clear();
    }
    if (!metadata_.scene_shape.empty())
      metadata_.scene_shape[0] = metadata_.sample_count / metadata_.scene_shape[1];
  }

  void join_sample_annotations() {
    std::vector<analysis::NamedAxis> axes;
    axes.reserve(inputs_.size());
    for (const auto& [input, name] : std::views::zip(inputs_, make_input_names(options_.list_paths())))
      axes.push_back({name, format_list(input.annotations.sample_names), input.get_metadata().sample_count});
    annotations_.sample_names = join_sample_names(axes);

    const Source joined_axes{.row_count = metadata_.sample_count,
                             .column_count = metadata_.feature_count,
                             .text_encoding = options_.encoding,
                             .read_names = [&](Axis axis) {
                               return axis == Axis::kRows ? annotations_.sample_names
                                                          : annotations_.feature_names;
                             }};
    const Annotations file_annotations = run_with_error_context<InputError>(options_.describe_paths(), [&] {
      return load_annotations(joined_axes, Axis::kRows, list_file_options_);
    });
    annotations_.notice = file_annotations.notice;
    annotations_.labels =
        list_file_options_.labels.empty() ? concatenate_labels(inputs_) : file_annotations.labels;

    // With a batch key, a batch is the pair INPUT/VALUE.
    std::vector<std::string> batches = format_list(file_annotations.batches);
    batches.resize(metadata_.sample_count);
    auto batch = batches.begin();
    for (const auto& [input, axis] : std::views::zip(inputs_, axes)) {
      std::ranges::copy(format_list(input.annotations.batches), batch);
      for (const auto end = batch + axis.length; batch != end; ++batch)
        *batch = batch->empty() ? axis.owner : axis.owner + "/" + *batch;
    }
    annotations_.batches = std::move(batches);
    for (const auto& [name, list] : annotations_.get_lists_by_name()) validate_utf8_list(*list, name);
  }

  /// Converts `block`, which has samples of `input`, to the joined features and storage. Collective.
  template <class T>
  void align_block(const JoinedInput& input, matrix::ColumnBlock<T>& block) const {
    comm_.run_and_propagate_errors([&] {
      const preprocess::PreprocessingOptions options{
          .alignment = {input.target_indices, make_indices(metadata_.feature_count)}};
      if (preprocess::needs_alignment(options)) preprocess::AlignmentStep<T>(options).apply_transform(block);
      if (metadata_.is_sparse && !block.is_sparse) block = convert_to_sparse(block);
    });
  }

  template <class T>
  matrix::ColumnBlock<T> load_block() const {
    std::vector<matrix::ColumnBlock<T>> blocks(inputs_.size());
    for (auto&& [input, block] : std::views::zip(inputs_, blocks)) {
      input.source->read_local_block(block);
      align_block(input, block);
    }
    return concatenate_balanced(comm_, std::move(blocks));
  }

  const parallel::Communicator& comm_;
  InputOptions options_;
  InputOptions list_file_options_;
  std::vector<JoinedInput> inputs_;
  MatrixMetadata metadata_;
  Annotations annotations_;
};

}  // namespace

std::unique_ptr<DataSource> join_inputs(const parallel::Communicator& comm, const InputOptions& options,
                                        const workflow::InputOpener& open_single_input) {
  return std::make_unique<JoinedSource>(comm, options, open_single_input);
}

}  // namespace ispnmf::io
