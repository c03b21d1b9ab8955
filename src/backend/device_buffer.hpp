#pragma once

#include <memory>
#include <ranges>

#include "backend/device.hpp"

namespace ispnmf::backend {

struct DeviceBufferDeleter {
  const Device* device = nullptr;
  void operator()(void* buffer) const { device->release_buffer(buffer); }
};

template <class V>
using DeviceBuffer = std::unique_ptr<V, DeviceBufferDeleter>;

template <class V>
DeviceBuffer<V> allocate_buffer(const Device& device, Index element_count) {
  return {static_cast<V*>(device.allocate_buffer(element_count * sizeof(V))), {&device}};
}

/// A constant host array in the memory of the active device. The CPU borrows the array, so it must outlive
/// this object.
template <class V>
class UploadedArray {
 public:
  UploadedArray() = default;
  explicit UploadedArray(std::span<const V> values) : data_(values.empty() ? nullptr : values.data()) {
    const Device* device = get_active_device();
    if (device == nullptr || values.empty()) return;
    buffer_ = allocate_buffer<V>(*device, std::ssize(values));
    device->copy_bytes(values.data(), values.size_bytes(), buffer_.get(), CopyDirection::kUpload);
    data_ = buffer_.get();
  }

  /// Returns the address on the device, or null for an empty array.
  const V* get_data() const { return data_; }

 private:
  const V* data_ = nullptr;
  DeviceBuffer<V> buffer_;
};

template <std::ranges::contiguous_range Values>
UploadedArray(const Values&) -> UploadedArray<std::ranges::range_value_t<Values>>;

/// A block of samples in the memory of the active device. The CPU borrows it.
template <class T>
class UploadedBlock {
 public:
  explicit UploadedBlock(BlockView<T> block)
      : view_(block),
        column_offsets_(std::span(block.column_offsets, block.column_count + 1)),
        values_(std::span(block.values, block.entry_count)),
        feature_indices_(std::span(block.feature_indices, block.is_sparse ? block.entry_count : 0)) {
    view_.column_offsets = column_offsets_.get_data();
    view_.values = values_.get_data();
    view_.feature_indices = feature_indices_.get_data();
  }

  BlockView<T> get_view() const { return view_; }

 private:
  BlockView<T> view_;
  UploadedArray<Index> column_offsets_;
  UploadedArray<T> values_;
  UploadedArray<std::int32_t> feature_indices_;
};

}  // namespace ispnmf::backend
