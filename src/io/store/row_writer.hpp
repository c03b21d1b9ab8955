#pragma once

#include <map>
#include <string>

#include "io/hdf5/hdf5.hpp"
#include "io/store/write_digest.hpp"

namespace ispnmf::io {

/// Writes rows to the contiguous numeric data sets of `file`, and computes the digest of the bytes that it
/// writes. The processes must write each row at most once, and leave no gap between rows of a data set.
class RowWriter {
 public:
  explicit RowWriter(hid_t file) : file_(file) {}

  /// Writes `data`, whose elements have the HDF5 type `type`, to `row_range` of the data set `path`. Not
  /// collective.
  void write_rows(const std::string& path, Range row_range, hid_t type, const void* data);

  /// Returns the record of all processes' writes. Collective.
  WriteRecord gather_record(const parallel::Communicator& comm) const;

 private:
  hid_t file_;
  WriteDigest digest_ = 0;
  std::map<std::string, Range> byte_ranges_;  ///< by data set: the smallest range that covers its writes
};

}  // namespace ispnmf::io
