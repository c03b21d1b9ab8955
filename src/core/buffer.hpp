#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace ispnmf {

inline constexpr std::size_t kCacheLineBytes = 64;

/// Allocates memory aligned to cache lines, requests huge pages for large allocations, and leaves new
/// elements uninitialized, so that a page is first touched by the thread that fills it.
template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t element_count) {
    const std::size_t byte_count = element_count * sizeof(T);
    void* memory = ::operator new(byte_count, get_alignment(byte_count));
    if (byte_count >= 2 * kHugePageBytes) madvise(memory, byte_count, MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t element_count) {
    ::operator delete(memory, get_alignment(element_count * sizeof(T)));
  }

  template <class U>
  void construct(U* address) {
    ::new (static_cast<void*>(address)) U;
  }
  bool operator==(const BufferAllocator&) const = default;

 private:
  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  static std::align_val_t get_alignment(std::size_t byte_count) {
    return std::align_val_t{byte_count >= 2 * kHugePageBytes ? kHugePageBytes : kCacheLineBytes};
  }
};

/// A vector for large arrays. `resize` does not zero the new elements.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace ispnmf
