#pragma once

#include "core/grouping.hpp"
#include "matrix/products.hpp"
#include "parallel/record_route.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::graph {

/// Copies of the samples that a process's edges need. Every process must call every method that transfers
/// values.
class Halo {
 public:
  /// `sample_ids` lists the global index of each copy.
  Halo(const parallel::Communicator& comm, const parallel::Partition& sample_partition,
       Buffer<std::int32_t> sample_ids)
      : sample_ids_(std::move(sample_ids)),
        route_(comm, sample_ids_, [&](std::int32_t id) { return sample_partition.find_owner(id); }),
        requested_indices_(std::from_range, route_.get_received_keys() | std::views::transform([&](Index id) {
                                              return id - sample_partition.get_block(comm.get_rank()).first;
                                            })),
        requests_by_sample_(requested_indices_, sample_partition.get_block(comm.get_rank()).count) {}

  std::span<const std::int32_t> get_sample_ids() const { return sample_ids_; }

  /// Takes a column for each local sample, and returns the concatenated columns of the copies.
  template <class V>
  Buffer<V> fetch_columns(kernels::View<const V> local_columns) const {
    const Index width = local_columns.row_count;
    Buffer<V> replies(width * requested_indices_.size());
    parallel::run_parallel_for(std::ssize(requested_indices_), kGrainSize, [&](Range request_range) {
      for (Index i = request_range.first; i < request_range.end(); ++i)
        std::copy_n(local_columns.get_pointer(0, requested_indices_[i]), width, &replies[i * width]);
    });
    return route_.return_replies(std::move(replies), width);
  }

  /// Takes `width` values for each copy, and calls `add_record(local sample index, values)` for each copy of
  /// a local sample. The calls for one sample are on one thread, in a fixed order.
  template <class V, class Function>
  void return_records(Buffer<V> records, Index width, const Function& add_record) const {
    records = route_.send_records(std::move(records), width);
    parallel::run_parallel_for(std::ssize(requests_by_sample_.get_group_offsets()) - 1, kGrainSize,
                               [&](Range sample_range) {
                                 for (const Index i : requests_by_sample_[sample_range])
                                   add_record(requested_indices_[i], &records[i * width]);
                               });
  }

 private:
  static constexpr Index kGrainSize = 1024;

  Buffer<std::int32_t> sample_ids_;
  parallel::RecordRoute route_;
  std::vector<Index> requested_indices_;  // the local sample of each copy on any process
  Grouping requests_by_sample_;
};

}  // namespace ispnmf::graph
