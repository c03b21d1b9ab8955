#pragma once

#include <utility>

#include "backend/device_buffer.hpp"
#include "core/dense.hpp"

namespace ispnmf::backend {

/// A matrix or buffer with a copy on the host and one on the active device. An access transfers it only if
/// that copy is stale; on the CPU there is only the host copy. A buffer counts as one column.
///
/// A reference or a view is invalid after a modification on the other side. Only the thread that activated
/// the device may cause a transfer, so call `read_on_host` before a parallel loop.
template <class Storage>
class Mirrored {
 public:
  using Value = Storage::value_type;

  Mirrored() = default;
  Mirrored(Storage&& values) : host_values_(std::move(values)) {}
  template <class Expression>
  Mirrored(const Eigen::EigenBase<Expression>& expression) : host_values_(expression.derived()) {}

  Mirrored(const Mirrored& other) { *this = other; }
  Mirrored(Mirrored&& other) noexcept { *this = std::move(other); }
  ~Mirrored() = default;

  Mirrored& operator=(const Mirrored& other) {
    if (this == &other) return *this;
    if (other.is_current_on(get_active_device())) {
      const View<Value> destination = allocate_on_device(other.get_row_count(), other.get_column_count());
      copy_values(other.device_.buffer.get(), destination.data, CopyDirection::kWithinDevice);
    } else {
      // NOLINTNEXTLINE(bugprone-copy-constructor-mutates-argument): it may download the values of `other`
      host_values_ = other.read_on_host();
      is_host_current_ = true;
      device_.is_current = false;
    }
    return *this;
  }
  Mirrored& operator=(Mirrored&& other) noexcept {
    host_values_.swap(other.host_values_);
    std::swap(is_host_current_, other.is_host_current_);
    std::swap(device_, other.device_);
    return *this;
  }

  Index get_row_count() const { return get_shape().row_count; }
  Index get_column_count() const { return get_shape().column_count; }
  Index get_value_count() const { return get_row_count() * get_column_count(); }

  const Storage& read_on_host() const {
    if (!is_host_current_) {
      resize_host_values(device_.shape);
      copy_values(device_.buffer.get(), host_values_.data(), CopyDirection::kDownload);
      is_host_current_ = true;
    }
    return host_values_;
  }

  /// The caller may also resize the result.
  Storage& modify_on_host() {
    read_on_host();
    device_.is_current = false;
    return host_values_;
  }

  View<const Value> read_on_device() const {
    const Device* device = get_active_device();
    if (device == nullptr) return make_view(read_on_host().data());
    if (!is_current_on(device)) {
      read_on_host();
      reserve_device_buffer(*device, get_shape());
      copy_values(host_values_.data(), device_.buffer.get(), CopyDirection::kUpload);
    }
    return make_view(device_.buffer.get());
  }

  View<Value> modify_on_device() {
    read_on_device();
    return allocate_on_device(get_row_count(), get_column_count());
  }

  /// Sets the shape, for an operation that overwrites all values.
  View<Value> allocate_on_device(Index row_count, Index column_count = 1) {
    const Device* device = get_active_device();
    is_host_current_ = device == nullptr;
    if (device != nullptr) {
      reserve_device_buffer(*device, {row_count, column_count});
      return make_view(device_.buffer.get());
    }
    device_.is_current = false;
    resize_host_values({row_count, column_count});
    return make_view(host_values_.data());
  }

  View<Value> allocate_zeros_on_device(Index row_count, Index column_count = 1) {
    const View<Value> view = allocate_on_device(row_count, column_count);
    if (is_host_current_) {
      std::fill_n(view.data, get_value_count(), Value{0});
    } else {
      get_active_device()->zero_bytes(view.data, get_value_count() * sizeof(Value));
    }
    return view;
  }

 private:
  static constexpr bool kIsMatrix = requires(Storage storage) { storage.cols(); };

  struct Shape {
    Index row_count = 0;
    Index column_count = 0;
  };
  struct DeviceCopy {
    DeviceBuffer<Value> buffer;
    Shape shape;
    bool is_current = false;
  };

  Shape get_shape() const {
    if (!is_host_current_) return device_.shape;
    if constexpr (kIsMatrix) {
      return {host_values_.rows(), host_values_.cols()};
    } else {
      return {std::ssize(host_values_), 1};
    }
  }

  void resize_host_values(Shape shape) const {
    if constexpr (kIsMatrix) {
      host_values_.resize(shape.row_count, shape.column_count);
    } else {
      host_values_.resize(shape.row_count);
    }
  }

  const Device* get_buffer_device() const { return device_.buffer.get_deleter().device; }
  bool is_current_on(const Device* device) const {
    return device_.is_current && get_buffer_device() == device;
  }

  void reserve_device_buffer(const Device& device, Shape shape) const {
    const Index value_count = shape.row_count * shape.column_count;
    if (get_buffer_device() != &device || value_count != device_.shape.row_count * device_.shape.column_count)
      device_.buffer = allocate_buffer<Value>(device, value_count);
    device_.shape = shape;
    device_.is_current = true;
  }

  void copy_values(const Value* source, Value* destination, CopyDirection direction) const {
    if (get_value_count() > 0)
      get_buffer_device()->copy_bytes(source, get_value_count() * sizeof(Value), destination, direction);
  }

  template <class V>
  View<V> make_view(V* data) const {
    return {data, get_row_count(), get_column_count(), 1, get_row_count()};
  }

  mutable Storage host_values_;
  mutable bool is_host_current_ = true;
  mutable DeviceCopy device_;
};

template <class T>
using MirroredMatrix = Mirrored<Matrix<T>>;

template <class T>
using MirroredBuffer = Mirrored<Buffer<T>>;

}  // namespace ispnmf::backend

namespace ispnmf {

using backend::MirroredBuffer;
using backend::MirroredMatrix;

}  // namespace ispnmf
