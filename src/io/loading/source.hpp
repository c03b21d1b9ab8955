#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "core/buffer.hpp"
#include "io/input.hpp"
#include "io/loading/dense_array_reader.hpp"

/// The format-independent view of a file. Nothing here communicates; `make_data_source` distributes the work.
namespace ispnmf::io {

/// A sparse matrix in CSR format: row i consists of the entries [row_offsets[i], row_offsets[i + 1]).
struct CompressedStorage {
  DenseArrayReader row_offsets;
  DenseArrayReader indices;
  DenseArrayReader values;
};

/// A batch of sparse entries with zero-based, range-checked indices.
struct EntryBatch {
  Index file_offset = 0;  ///< the sort key of batches: ascending in file order
  Buffer<std::int32_t> row_indices;
  Buffer<std::int32_t> column_indices;
  Buffer<double> values;

  void resize(Index entry_count) {
    row_indices.resize(entry_count);
    column_indices.resize(entry_count);
    values.resize(entry_count);
  }

  void add_entry(Index row, Index column, double value) {
    row_indices.push_back(static_cast<std::int32_t>(row));
    column_indices.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
};

/// A consumer of batches. It must be thread-safe.
using EntrySink = std::function<void(const EntryBatch&)>;

/// A sparse matrix as (row, column, value) entries in arbitrary order.
struct CoordinateStorage {
  Index declared_count = 0;  ///< the entry count in the file header

  /// Passes partition `partition_index` of `partition_count` to the sink, and returns its listed entry count.
  std::function<Index(int partition_index, int partition_count, const EntrySink&)> scan_partition;
};

struct Source {
  std::string format = {};
  std::string dataset = {};
  std::string element_type = {};
  Index row_count = 0;
  Index column_count = 0;
  Index stored_count = 0;
  std::variant<DenseArrayReader, CompressedStorage, CoordinateStorage> storage = {};
  bool is_column_major = false;  ///< `storage` contains the transpose
  bool is_log_transformed = false;
  bool declares_integers = false;  ///< a header says so, although the values are parsed as reals

  std::optional<Axis> sample_axis = {};  ///< set if the format defines the orientation
  std::vector<Index> image_shape = {};
  std::vector<Index> scene_shape = {};  ///< height and width, if the rows are the pixels of one image
  std::vector<std::string> notes = {};  ///< further lines for the log
  std::string feature_selection = {};   ///< describes the features, if only some are read
  bool has_column_major_pixels = false;
  std::string layout_summary = {};
  bool is_text = false;            ///< only parsing all entries verifies the shape
  std::string text_encoding = {};  ///< the value of --encoding, which also applies to a label file

  /// Returns the names along an axis. A list whose length differs from the axis extent is ignored.
  std::function<List(Axis)> read_names = [](Axis) { return List(); };

  /// Returns the labels with the given name, or the default labels for an empty name. Empty if there are
  /// none.
  std::function<List(const std::string&)> read_labels = [](const std::string&) { return List(); };

  /// Returns the names that `read_labels` accepts, for an error message.
  std::function<std::vector<std::string>()> list_sample_columns = [] { return std::vector<std::string>(); };

  /// Returns Cell Ranger's type of each feature, or an empty list.
  std::function<List()> read_feature_types = [] { return List(); };

  std::function<std::string()> describe_alternatives = [] { return std::string(); };

  Index get_extent(Axis axis) const { return axis == Axis::kRows ? row_count : column_count; }
};

Source make_dense_source(DenseArrayReader array_reader, bool is_column_major = false);
Source make_compressed_source(CompressedStorage matrix, Index row_count, Index column_count,
                              bool is_column_major);

/// Returns an n-dimensional array as a matrix with `shape[0]` rows; the remaining axes are flattened.
/// `is_column_major` selects Fortran order.
Source make_nd_array_source(std::shared_ptr<Stream> stream, Index offset, NumberType type,
                            const std::vector<Index>& shape, bool is_column_major);

/// Reads `range` of an index array into `output`. Throws an Error, which names `axis_label`, if an index is
/// outside [0, index_limit).
void read_indices(const DenseArrayReader& array_reader, Range range, Index index_limit,
                  const char* axis_label, std::int32_t* output);

[[noreturn]] void throw_entry_count_error(Index declared_count, Index listed_count);

/// The name and shape of one matrix in a file that can contain several.
struct MatrixCandidate {
  std::string name;
  Index row_count = 0;
  Index column_count = 0;
};

/// Returns a sentence that lists `candidates` other than `excluded_name`, or an empty string if there are
/// none.
std::string format_candidates(const std::vector<MatrixCandidate>& candidates,
                              const std::string& excluded_name = {});

/// Returns `requested_name` if it is not empty; otherwise the first of `default_names` among `candidates`, or
/// the only candidate that is not a vector. Throws an Error that lists `candidates` if there is no match.
std::string select_candidate(const std::vector<MatrixCandidate>& candidates,
                             const std::string& requested_name,
                             const std::vector<std::string>& default_names);

/// Returns the names of the vectors among `candidates`.
std::vector<std::string> list_vector_names(const std::vector<MatrixCandidate>& candidates);

/// Returns the name of the first vector named "gnd", "y", "*label" or "*labels", or an empty string.
std::string find_default_labels(const std::vector<MatrixCandidate>& candidates);

}  // namespace ispnmf::io
