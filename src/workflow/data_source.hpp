#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/lists.hpp"
#include "matrix/column_block.hpp"
#include "workflow/text_model.hpp"

namespace ispnmf::workflow {

/// The maximum sample count and feature count.
inline constexpr Index kMaxAxisLength = INT32_MAX;

/// An axis of a matrix as its format's native tools display it, regardless of the storage order.
enum class Axis { kRows, kColumns };

constexpr Axis get_other_axis(Axis axis) {
  return axis == Axis::kRows ? Axis::kColumns : Axis::kRows;
}

constexpr const char* get_axis_name(Axis axis) {
  return axis == Axis::kRows ? "rows" : "columns";
}

/// Selects the features of several joined inputs.
enum class FeatureJoin { kIntersection, kUnion };

/// Selects whether an array of three dimensions is an image cube, and which of its axes is the bands.
enum class CubeLayout { kNone, kFormatDefault, kBandsLast, kBandsFirst };

/// Selects what is read. An option that is not set is inferred from the file.
struct InputOptions {
  std::filesystem::path path;  ///< empty for data in memory
  std::string dataset = {};
  std::string labels = {};  ///< a data set or column of the input, or else a file
  std::optional<Axis> sample_axis = {};
  std::optional<bool> has_header = {};  ///< whether a table's first row holds column names
  std::optional<bool> has_row_names = {};
  bool reads_missing_as_nan =
      false;                      ///< read a table's empty and NA cells as NaN; otherwise they are rejected
  std::string format = {};        ///< the name of a format that cannot be recognized from the contents
  std::string encoding = {};      ///< of a text file, as iconv names it
  std::string sheet = {};         ///< of a workbook: a name or a one-based index
  std::string drop_columns = {};  ///< of a table: comma-separated names or one-based indices
  std::string drop_rows = {};
  std::string keep_columns = {};  ///< of a table: read as values, whatever their names and values suggest
  std::string keep_rows = {};
  std::optional<char> decimal_separator = {};  ///< of a table; if set, thousands separators are accepted
  std::string feature_type = {};               ///< as Cell Ranger names it, or "all"

  std::string text_column = {};  ///< of a table or a JSON Lines file of documents
  Attributes text_options = {};  ///< the values of the options that turn documents into term counts
  std::shared_ptr<const TextModel> text_model = {};   ///< for new documents; it replaces `text_options`
  std::vector<std::string> preset_option_names = {};  ///< these are ignored where they do not apply

  std::vector<std::filesystem::path> joined_paths = {};  ///< the inputs after `path`
  std::optional<FeatureJoin> feature_join = {};
  std::string batch_key = {};          ///< like `labels`
  bool is_batch_key_optional = false;  ///< an input without that column has no batches
  std::optional<bool> requires_raw_counts = {};
  bool renames_repeated_features = false;  ///< as NAME-1, NAME-2, ...; implied by `requires_raw_counts`
  std::optional<CubeLayout> cube_layout = {};
  std::vector<Index> scene_shape = {};  ///< the height and width of the image whose pixels are the samples

  bool should_find_raw_counts() const { return requires_raw_counts.value_or(false) && dataset.empty(); }
  bool is_cube() const { return cube_layout.value_or(CubeLayout::kNone) != CubeLayout::kNone; }

  /// Returns `path`, followed by `joined_paths`.
  std::vector<std::filesystem::path> list_paths() const {
    std::vector paths{path};
    paths.append_range(joined_paths);
    return paths;
  }

  /// Returns the input as a message names it: `path`, or "3 joined inputs".
  std::string describe_paths() const {
    return joined_paths.empty() ? path.string() : std::to_string(joined_paths.size() + 1) + " joined inputs";
  }
};

/// What a source knows before it loads the entries. The same on every process.
struct MatrixMetadata {
  std::string format;
  std::string dataset;    ///< empty for a format that holds one matrix
  std::string type_name;  ///< the NumPy name of the stored type
  Index sample_count = 0;
  Index feature_count = 0;
  Index entry_count = 0;  ///< an upper bound: duplicate entries are summed while they are read
  bool is_sparse = false;
  bool is_log_transformed = false;  ///< the file records that log(1 + x) was applied to this matrix
  std::vector<Index> image_shape;   ///< height and width, or empty
  Axis sample_axis = Axis::kRows;
  bool is_orientation_assumed = false;  ///< neither the format nor an option specifies the sample axis
  std::string inferred_layout;          ///< other inferred properties, such as a table's header
  std::string feature_selection = {};   ///< describes the feature types that are read
  std::vector<Index> scene_shape = {};  ///< height and width if the samples are pixels, row by row
  std::vector<std::string> notes = {};  ///< further lines of the description; only process 0 has them
};

/// The names and labels that are copied from an input into its result. Only process 0 holds them.
struct Annotations {
  List sample_names;
  List feature_names;
  List labels;
  std::string warning;      ///< set if the length of the file's labels matches only the feature axis
  std::string notice = {};  ///< set if a label file is paired with the samples by position
  List batches = {};        ///< one known item per sample, or empty
  std::shared_ptr<const TextModel> text_model = {};  ///< set on every process if the samples are documents

  /// Returns the lists by their paths in a native file or a result. The names are hashed, so empty `batches`
  /// are omitted.
  std::map<std::string, const List*> get_lists_by_name() const {
    std::map<std::string, const List*> lists{
        {"sample_names", &sample_names}, {"feature_names", &feature_names}, {"labels", &labels}};
    if (count_items(batches) > 0) lists["batches"] = &batches;
    return lists;
  }
};

/// One matrix, in a file or in memory. Every call is collective, and throws an InputError that names the
/// file.
class DataSource {
 public:
  virtual ~DataSource() = default;

  virtual const InputOptions& get_options() const = 0;
  virtual const MatrixMetadata& get_metadata() const = 0;

  /// These return the size of this process's block. Sparse blocks of a file are balanced by entry count; if
  /// the file is not ordered by sample, the counts are those of an even partition.
  virtual Index get_local_sample_count() const = 0;
  virtual Index get_local_entry_count() const = 0;

  /// Loads this process's samples, with sparse entries sorted and duplicates summed.
  virtual void read_local_block(matrix::ColumnBlock<float>& local_block) = 0;
  virtual void read_local_block(matrix::ColumnBlock<double>& local_block) = 0;

  /// Loads all samples in rounds of bounded size. In each round the processes hold consecutive blocks, which
  /// may be empty.
  virtual void stream_blocks(
      const std::function<void(Range local_range, matrix::ColumnBlock<double>& block)>& consume_block) = 0;

  /// Parses and discards the entries of a text file, whose header and first rows do not guarantee its shape.
  virtual void verify_shape() {}

  virtual Annotations read_annotations() = 0;

  /// Returns a sentence that lists the file's other matrices, or an empty string.
  virtual std::string describe_other_matrices() = 0;
};

using InputOpener = std::function<std::unique_ptr<DataSource>(const InputOptions&)>;

}  // namespace ispnmf::workflow
