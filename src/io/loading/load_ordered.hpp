#pragma once

#include "io/loading/nonzero_histogram.hpp"
#include "io/loading/source.hpp"

/// Loaders for storage in which each process can seek to its local samples. They do not communicate.
namespace ispnmf::io {

/// Loads `sample_range`, which indexes the rows of `array_reader`, or its columns if `is_transposed`.
template <class T>
matrix::ColumnBlock<T> load_dense_block(const DenseArrayReader& array_reader, bool is_transposed,
                                        Range sample_range);

/// Converts each `height` x `width` image in `images` from column-major to row-major pixel order.
template <class T>
void transpose_images(matrix::ColumnBlock<T>& images, Index height, Index width);

/// Returns the nonzero histogram of the rows of `matrix`. Validates `matrix.row_offsets` in blocks.
NonzeroHistogram compute_row_histogram(const CompressedStorage& matrix);

/// Loads the rows `sample_range` of `matrix`. Requires `matrix.row_offsets` to have been validated.
template <class T>
matrix::ColumnBlock<T> load_sparse_rows(const CompressedStorage& matrix, Index feature_count,
                                        Range sample_range);

/// Returns `matrix` as coordinate storage, for samples that are its columns. `row_histogram` is the result of
/// `compute_row_histogram`.
CoordinateStorage make_coordinate_storage(CompressedStorage matrix, NonzeroHistogram row_histogram,
                                          Index column_count);

}  // namespace ispnmf::io
