#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

#include "core/index.hpp"
#include "ispnmf/result_data.hpp"

/// Conversions between NumericArray and a scalar, a vector or an Eigen matrix. A column of the matrix is a
/// row of the array.
namespace ispnmf {

template <class V>
concept EigenMatrix = V::ColsAtCompileTime != 1;

constexpr Index get_value_size(DataType type) {
  return type == DataType::kFloat || type == DataType::kInt32 ? 4 : 8;
}

inline Index get_byte_count(const NumericArray& array) {
  return array.row_count * array.column_count * get_value_size(array.data_type);
}

/// Returns an array that borrows the memory of `value`.
template <class V>
NumericArray view_array(const V& value, Distribution distribution = Distribution::kReplicated) {
  if constexpr (std::is_arithmetic_v<V>) {
    return {distribution, get_data_type<V>(), 1, 1, 1, &value};
  } else if constexpr (EigenMatrix<V>) {
    return {distribution, get_data_type<typename V::Scalar>(), 2, value.cols(), value.rows(), value.data()};
  } else {
    return {distribution, get_data_type<typename V::value_type>(), 1, std::ssize(value), 1, value.data()};
  }
}

/// Returns an array that owns `value`.
template <class V>
NumericArray make_array(V value, Distribution distribution = Distribution::kReplicated) {
  const auto owner = std::make_shared<const V>(std::move(value));
  NumericArray array = view_array(*owner, distribution);
  array.owner = owner;
  return array;
}

/// Resizes `value` to the shape of an array, and returns the address of its first element.
template <class V>
auto* resize_storage(V& value, Index row_count, Index column_count) {
  if constexpr (std::is_arithmetic_v<V>) {
    return &value;
  } else if constexpr (EigenMatrix<V>) {
    value.resize(column_count, row_count);
    return value.data();
  } else {
    value.resize(row_count * column_count);
    return value.data();
  }
}

/// Calls `visitor` with a span of the values of `array`, in their stored type.
template <class Visitor>
void visit_values(const NumericArray& array, const Visitor& visitor) {
  if (array.data_type == DataType::kFloat) visitor(array.get_values<float>());
  if (array.data_type == DataType::kDouble) visitor(array.get_values<double>());
  if (array.data_type == DataType::kInt32) visitor(array.get_values<std::int32_t>());
  if (array.data_type == DataType::kInt64) visitor(array.get_values<std::int64_t>());
}

/// Copies `result.arrays[name]` into a vector or matrix, converting the element type. Returns false, and
/// leaves `value` unchanged, if there is no such array.
template <class V>
bool load_array(const ResultData& result, const std::string& name, V& value) {
  const auto entry = result.arrays.find(name);
  if (entry == result.arrays.end()) return false;
  auto* destination = resize_storage(value, entry->second.row_count, entry->second.column_count);
  visit_values(entry->second, [&](auto values) { std::ranges::copy(values, destination); });
  return true;
}

}  // namespace ispnmf
