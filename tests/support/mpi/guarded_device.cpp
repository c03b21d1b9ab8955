#include "support/mpi/guarded_device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>

namespace ispnmf::test {
namespace {

using backend::Operations;

void require_condition(bool condition, const char* error_message) {
  if (condition) return;
  std::cerr << "guarded device: " << error_message << '\n';
  std::abort();
}

const auto kPageBytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

/// The accessible size of each mapping, by address. A buffer is at its end, before a guard page.
using Mappings = std::map<std::byte*, std::size_t, std::greater<>>;

Mappings& get_mappings() {
  require_condition(gettid() == getpid(), "called from a worker thread");
  static Mappings mappings;
  return mappings;
}

Mappings::iterator find_mapping(const void* address) {
  const auto mapping = get_mappings().lower_bound(static_cast<const std::byte*>(address));
  require_condition(mapping != get_mappings().end() && address <= mapping->first + mapping->second,
                    "received a pointer to host memory");
  return mapping;
}

/// Makes the buffers of a call's arguments accessible, for the lifetime of this object.
class BufferAccess {
 public:
  template <class... Arguments>
  explicit BufferAccess(const Arguments&... arguments) {
    unlock_all(arguments...);
  }
  ~BufferAccess() {
    for (const auto& [address, byte_count] : unlocked_mappings_) mprotect(address, byte_count, PROT_NONE);
  }
  BufferAccess(const BufferAccess&) = delete;
  BufferAccess& operator=(const BufferAccess&) = delete;

 private:
  void unlock_all(const auto&... arguments) { (unlock_buffers(arguments), ...); }

  template <class V>
  void unlock_buffers(V* address) {
    if (address == nullptr) return;
    const auto& [start, byte_count] = *unlocked_mappings_.insert(*find_mapping(address)).first;
    mprotect(start, byte_count, PROT_READ | PROT_WRITE);
  }

  template <class V>
    requires std::is_arithmetic_v<V> || std::is_enum_v<V>
  void unlock_buffers(V /*scalar*/) {}
  template <class V>
  void unlock_buffers(std::span<V> /*host_values*/) {}
  void unlock_buffers(const backend::PollFunction& /*poll_transfers*/) {}

  template <class T>
  void unlock_buffers(const kernels::View<T>& view) {
    unlock_all(view.data);
  }
  template <class T>
  void unlock_buffers(const kernels::BlockView<T>& x) {
    unlock_all(x.column_offsets, x.values, x.feature_indices);
  }
  template <class T>
  void unlock_buffers(const kernels::MultiplicativeTerms<T>& terms) {
    unlock_all(terms.negative_gradient_part, terms.positive_gradient_part, terms.quadratic_term);
  }
  template <class T>
  void unlock_buffers(const kernels::PointAccumulators<T>& block) {
    unlock_all(block.points, block.forces, block.kernel_sums);
  }
  template <class T>
  void unlock_buffers(const kernels::EdgeGradientParameters<T>& parameters) {
    unlock_all(parameters.local_groups, parameters.remote_groups);
  }
  template <class T>
  void unlock_buffers(const backend::Extrapolation<T>& extrapolation) {
    unlock_all(extrapolation.previous);
  }
  template <class T>
  void unlock_buffers(const backend::HalsStep<T>& step) {
    unlock_all(step.initial_h, step.extrapolation, step.gradient, step.curvature);
  }
  template <class T>
  void unlock_buffers(const backend::Divergence<T>& divergence) {
    unlock_all(divergence.x, divergence.weights);
  }
  template <class T>
  void unlock_buffers(const backend::GradientParts<T>& parts) {
    unlock_all(parts.negative_part, parts.positive_part);
  }
  template <class T>
  void unlock_buffers(const backend::EdgeList<T>& edge_list) {
    unlock_all(edge_list.edges);
  }
  template <class T>
  void unlock_buffers(const backend::QueryBlock<T>& queries) {
    unlock_all(queries.samples, queries.centre, queries.squared_norms);
  }
  template <class T>
  void unlock_buffers(const backend::CandidateBlock<T>& candidates) {
    unlock_all(candidates.samples, candidates.squared_norms, candidates.ids);
  }
  template <class T>
  void unlock_buffers(const backend::NeighbourHeaps<T>& heaps) {
    unlock_all(heaps.ids, heaps.squared_distances);
  }

  Mappings unlocked_mappings_;
};

void* allocate_guarded_buffer(std::size_t byte_count) {
  const auto aligned_bytes =
      static_cast<std::size_t>(round_up(static_cast<Index>(byte_count), kCacheLineBytes));
  const std::size_t mapped_bytes = (aligned_bytes / kPageBytes + 1) * kPageBytes;
  void* address = mmap(nullptr, mapped_bytes + kPageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require_condition(address != MAP_FAILED, "mmap failed");
  std::byte* start = get_mappings().emplace(static_cast<std::byte*>(address), mapped_bytes).first->first;
  const BufferAccess access(start);
  return std::memset(start + mapped_bytes - aligned_bytes, 0xFF, aligned_bytes);
}

void release_guarded_buffer(void* buffer) {
  const auto mapping = find_mapping(buffer);
  munmap(mapping->first, mapping->second + kPageBytes);
  get_mappings().erase(mapping);
}

void copy_guarded_bytes(const void* source, std::size_t byte_count, void* destination,
                        backend::CopyDirection direction) {
  using enum backend::CopyDirection;
  const BufferAccess access(direction != kUpload ? source : nullptr,
                            direction != kDownload ? destination : nullptr);
  std::memcpy(destination, source, byte_count);
  if (direction != kWithinDevice) get_guarded_state().transferred_bytes += byte_count;
}

template <class T, auto kOperation>
void guard_operation(Operations<T>& operations) {
  [&]<class Result, class... Arguments>(Result (*&operation)(Arguments...)) {
    operation = [](Arguments... arguments) -> Result {
      const BufferAccess access(arguments...);
      return (backend::get_cpu_operations<T>().*kOperation)(arguments...);
    };
  }(operations.*kOperation);
}

template <class T, auto... kOperations>
Operations<T> guard_operations() {
  static_assert(sizeof(Operations<T>) == sizeof...(kOperations) * sizeof(void (*)()),
                "an operation is not listed");
  Operations<T> operations{};
  (guard_operation<T, kOperations>(operations), ...);
  return operations;
}

template <class T, class Table = Operations<T>>
Operations<T> make_guarded_operations() {
  return guard_operations<
      T, &Table::build_row_index, &Table::multiply_data, &Table::accumulate_moments,
      &Table::project_and_accumulate_moments, &Table::update_hals_and_accumulate_moments,
      &Table::compute_residual, &Table::compute_loss, &Table::compute_loss_gradient,
      &Table::multiply_matrices, &Table::compute_gram, &Table::compute_inner_product,
      &Table::compute_row_sums, &Table::update_hals, &Table::update_multiplicative,
      &Table::extrapolate_columns, &Table::scale_rows, &Table::fill_columns, &Table::add_values,
      &Table::gather_columns, &Table::scatter_columns, &Table::centre_points, &Table::accumulate_repulsion,
      &Table::compute_net_repulsion, &Table::compute_group_repulsion, &Table::build_endpoint_index,
      &Table::accumulate_attraction, &Table::combine_forces, &Table::update_nearest_neighbours>();
}

}  // namespace

GuardedDeviceState& get_guarded_state() {
  static GuardedDeviceState state;
  return state;
}

const backend::Device& get_guarded_device() {
  static const backend::Device device{.name = "the guarded device",
                                      .allocate_buffer = allocate_guarded_buffer,
                                      .release_buffer = release_guarded_buffer,
                                      .copy_bytes = copy_guarded_bytes,
                                      .zero_bytes =
                                          [](void* destination, std::size_t byte_count) {
                                            const BufferAccess access(destination);
                                            std::memset(destination, 0, byte_count);
                                          },
                                      .get_free_bytes = [] { return get_guarded_state().free_bytes; },
                                      .trim_memory = [] {},
                                      .float_operations = make_guarded_operations<float>(),
                                      .double_operations = make_guarded_operations<double>()};
  return device;
}

}  // namespace ispnmf::test
