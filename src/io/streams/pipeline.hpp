#pragma once

#include <exception>
#include <mutex>

#include "parallel/threads.hpp"

namespace ispnmf::io {

/// Calls `fetch_item` under a mutex until it returns false, and `decode_item` concurrently on the fetched
/// items. `byte_count` determines the thread count. If several items fail, rethrows the error of the lowest
/// item index, for any thread count.
template <class WorkItem, class FetchFunction, class DecodeFunction>
void run_pipeline(Index byte_count, const FetchFunction& fetch_item, const DecodeFunction& decode_item) {
  constexpr Index kBytesPerThread = Index{1} << 19;
  std::mutex fetch_mutex;
  Index fetched_count = 0;
  Index first_failed_index = INT64_MAX;
  std::exception_ptr first_error;
  parallel::run_workers(parallel::compute_worker_count(byte_count, kBytesPerThread), [&](int /*worker*/) {
    WorkItem item;
    Index item_index = 0;
    std::unique_lock lock(fetch_mutex);
    try {
      while (!first_error) {
        item_index = fetched_count++;
        if (!fetch_item(item_index, item)) break;
        lock.unlock();
        decode_item(item);
        lock.lock();
      }
    } catch (...) {
      if (!lock) lock.lock();
      if (item_index < first_failed_index) {
        first_failed_index = item_index;
        first_error = std::current_exception();
      }
    }
  });
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace ispnmf::io
