#pragma once

#include <map>

#include "io/loading/source.hpp"

namespace ispnmf::io {

/// Returns the storage type for `type_code`. MATLAB stores a double matrix in the smallest lossless type.
NumberType decode_matlab_type(Index type_code, bool is_big_endian);

/// Returns the `row_count` rows of a column-major character matrix as UTF-8, without their padding.
std::vector<std::string> split_character_matrix(const std::u16string& code_units, Index row_count);

/// Locates the numeric arrays in a level 5 MAT-file (versions 5 to 7). matio would load the entire variable
/// on every process, and does not detect truncation.
class Level5File {
 public:
  /// Throws if the file is truncated.
  explicit Level5File(std::filesystem::path path);

  /// Opens `variable`, which must be real and two-dimensional.
  Source open_variable(const MatrixCandidate& variable, bool is_sparse) const;

 private:
  /// A MAT-file data element: a tag with the type and length, followed by the data, padded to 8 bytes.
  struct DataElement {
    std::shared_ptr<Stream> stream;
    Index type = 0;
    Range data_range;
    Index next_offset = 0;
  };

  DataElement read_element(const std::shared_ptr<Stream>& stream, Index offset) const;
  DataElement read_next_element(const DataElement& data_element) const {
    return read_element(data_element.stream, data_element.next_offset);
  }

  /// Returns the name element of the variable at `variable_offset`, which precedes its numeric data. Each
  /// call opens a new stream.
  DataElement read_name_element(Index variable_offset) const;
  DenseArrayReader open_numeric_array(const DataElement& data_element, const std::string& name,
                                      Index row_count, Index column_count) const;

  std::filesystem::path path_;
  bool is_big_endian_ = false;
  std::map<std::string, Index> variable_offsets_;
};

}  // namespace ispnmf::io
