#include "models/memory_estimate.hpp"

#include <algorithm>

#include "models/initialization.hpp"
#include "models/validation.hpp"

namespace ispnmf::models {

parallel::MemoryRequirement estimate_factorization_memory(const FitOptions& options, const BlockShape& block,
                                                          int thread_count) {
  const auto to_double = [](Index count) { return static_cast<double>(count); };
  const double value_bytes = to_double(block.bytes_per_value);
  const double column_bytes = to_double(round_up(options.rank * block.bytes_per_value, 64));
  const double sketch_bytes =
      to_double(choose_sketch_dimension(options.rank, block.feature_count, INT64_MAX)) * value_bytes;
  const double worker_count = std::clamp(
      to_double(block.stored_entry_count) / to_double(8 * block.feature_count), 1.0, to_double(thread_count));

  double bytes_per_sample = 48 + std::max(5 * column_bytes, 3 * sketch_bytes);
  double bytes_per_feature =
      32 + std::max(4 * column_bytes + 6 * sketch_bytes, (2 + 3 * worker_count) * sketch_bytes);
  double routing_bytes = 0;
  if (has_graph(options)) {
    // Each neighbour needs an index and a distance, and then an edge, which is stored twice during sorting.
    const double neighbour_count =
        options.perplexity ? 3 * *options.perplexity : to_double(options.graph_neighbours.value_or(10));
    const double edge_bytes = 8 + value_bytes;
    bytes_per_sample =
        64 + 2 * neighbour_count * edge_bytes + std::max(neighbour_count * edge_bytes, 12 * column_bytes);
    bytes_per_feature += 96 * value_bytes * thread_count;
    if (options.pairs != Pairs::kExact && 3 * block.local_sample_count < block.total_sample_count) {
      // Routing holds the sent and the received copies of the edges, and of a bounded share of the samples.
      bytes_per_sample += neighbour_count * edge_bytes;
      routing_bytes = std::min(8 * to_double(block.stored_entry_count), 5e7) * value_bytes;
    }
  }
  if (options.clusterer == Clusterer::kNcut) {
    // The eigensolver stores several blocks of vectors, each slightly wider than the cluster count.
    bytes_per_sample =
        std::max(bytes_per_sample, 1024 + 4 * column_bytes +
                                       8 * value_bytes * to_double(std::max<Index>(options.clusters, 64)));
  }
  if (!can_use_fused_hals(options)) {
    // The general update stores complete subproblems, and one tile of W H per thread.
    bytes_per_sample += 8 * column_bytes;
    bytes_per_feature += 8 * column_bytes + 3 * worker_count * (column_bytes + 24 * value_bytes);
  }
  // Includes two temporary copies during reading.
  const double weight_bytes = block.is_weighted || options.missing != Missing::kNone ? 3 * value_bytes : 0;
  constexpr double kProgramBytes = 60e6;  // the code, the MPI runtime and the message buffers
  return {to_double(block.stored_entry_count) * (value_bytes + weight_bytes + (block.is_sparse ? 4 : 0)) +
              to_double(block.local_sample_count) * bytes_per_sample + routing_bytes,
          kProgramBytes + to_double(block.feature_count) * bytes_per_feature};
}

}  // namespace ispnmf::models
