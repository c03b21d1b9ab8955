#pragma once

#include "io/loading/nonzero_histogram.hpp"
#include "io/loading/source.hpp"

/// Loaders for a sparse matrix that is not ordered by sample: each process decodes a partition of the file
/// and sends the entries to the owning processes. Samples are rows, or columns if `is_transposed`.
/// Collective.
namespace ispnmf::io {

/// Returns the nonzero histogram of the samples, computed in one pass without storing the entries.
NonzeroHistogram compute_entry_histogram(const parallel::Communicator& comm, const CoordinateStorage& entries,
                                         bool is_transposed, Index sample_count);

/// Partitions `sample_window` by nonzero count and loads the local block, in one pass. Peak memory is two
/// triplets (two indices and a value each) per entry.
template <class T>
matrix::ColumnBlock<T> load_entries(const parallel::Communicator& comm, const CoordinateStorage& entries,
                                    bool is_transposed, Index feature_count, Range sample_window);

}  // namespace ispnmf::io
