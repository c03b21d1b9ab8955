#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "ispnmf/attributes.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf {

enum class DataType { kFloat, kDouble, kInt32, kInt64 };

template <class T>
constexpr DataType get_data_type() {
  static_assert(std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DataType::kFloat : DataType::kDouble;
  return sizeof(T) == 4 ? DataType::kInt32 : DataType::kInt64;
}

enum class Distribution {
  kReplicated,           ///< every process holds the same values
  kPartitionedBySample,  ///< one row per sample; each process holds the rows of its local samples
};

/// An immutable row-major array, in the layout of a result file. Copies share the values.
struct NumericArray {
  Distribution distribution = Distribution::kReplicated;
  DataType data_type = DataType::kDouble;
  int dimension_count = 2;  ///< 1 for a vector or a scalar, whose `column_count` is 1
  std::int64_t row_count = 0;
  std::int64_t column_count = 1;
  const void* data = nullptr;
  std::shared_ptr<const void> owner = {};  ///< keeps `data` alive; null if the values are borrowed

  /// Returns the values in row-major order. Throws InputError if T does not match `data_type`.
  template <class T>
  std::span<const T> get_values() const {
    if (get_data_type<T>() != data_type) throw InputError("the requested type differs from data_type");
    return {static_cast<const T*>(data), static_cast<std::size_t>(row_count * column_count)};
  }
};

/// The result of a command. Keys are the HDF5 paths of docs/files.md, without the leading slash.
struct ResultData {
  std::map<std::string, NumericArray> arrays = {};
  std::map<std::string, List> lists = {};             ///< names and labels; only process 0 holds the items
  std::map<std::string, Attributes> attributes = {};  ///< by group; "/" is the root
};

}  // namespace ispnmf
