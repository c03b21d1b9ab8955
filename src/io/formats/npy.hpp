#pragma once

#include "io/loading/source.hpp"

namespace ispnmf::io {

/// An array in the .npy format: a magic string, a Python dictionary literal, and the values.
class NpyArray {
 public:
  explicit NpyArray(std::shared_ptr<Stream> stream);

  const std::vector<Index>& get_shape() const { return shape_; }
  bool is_numeric() const { return type_.is_supported(); }

  Source make_source() const;

  /// Returns a one-column reader of all values, in file order.
  DenseArrayReader open_flat_array(std::string name) const;

  /// Returns all values in file order, as numbers or strings.
  List read_list() const;

 private:
  void check_numeric_type() const;

  std::shared_ptr<Stream> stream_;
  Index data_offset_ = 0;
  std::string dtype_description_;
  NumberType type_;
  bool is_fortran_order_ = false;
  std::vector<Index> shape_;
};

}  // namespace ispnmf::io
