#include "io/loading/load_ordered.hpp"

#include <format>

#include "io/streams/pipeline.hpp"
#include "ispnmf/error.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::io {
namespace {

constexpr Index kLoadBlockSize = Index{1} << 20;

/// Sets output[j * stride + i] = input[i * column_count + j], in cache-sized tiles.
template <class T>
void transpose_block(const T* input, Index row_count, Index column_count, T* output, Index stride) {
  constexpr Index kTileSize = 16;
  parallel::run_parallel_for(column_count, ceil_div(kLoadBlockSize / 8, row_count), [&](Range local_range) {
    for (Index column_begin = local_range.first; column_begin < local_range.end();
         column_begin += kTileSize) {
      const Index column_end = local_range.get_subrange(column_begin, kTileSize).end();
      for (Index row_begin = 0; row_begin < row_count; row_begin += kTileSize) {
        const Index row_end = std::min(row_begin + kTileSize, row_count);
        for (Index j = column_begin; j < column_end; ++j) {
          for (Index i = row_begin; i < row_end; ++i) output[j * stride + i] = input[i * column_count + j];
        }
      }
    }
  });
}

/// Passes the entries in `row_range` of `matrix` to `sink` in batches, and returns their count.
Index scan_rows(const CompressedStorage& matrix, Range row_range, Index column_count, const EntrySink& sink) {
  std::vector<Index> row_offsets(row_range.count + 1);
  matrix.row_offsets.read_rows({row_range.first, row_range.count + 1}, row_offsets.data());
  const Range entry_range{row_offsets.front(), row_offsets.back() - row_offsets.front()};
  const Index batch_size = round_up(kLoadBlockSize / 4, matrix.values.row_block_size);
  const auto fetch_batch = [&](Index batch_index, EntryBatch& batch) {
    batch.file_offset = entry_range.first + batch_index * batch_size;
    if (batch.file_offset >= entry_range.end()) return false;
    const Range batch_range = entry_range.get_subrange(batch.file_offset, batch_size);
    batch.resize(batch_range.count);
    read_indices(matrix.indices, batch_range, column_count, "samples", batch.column_indices.data());
    matrix.values.read_rows(batch_range, batch.values.data());
    return true;
  };
  run_pipeline<EntryBatch>(8 * entry_range.count, fetch_batch, [&](EntryBatch& batch) {
    const Index batch_end = batch.file_offset + std::ssize(batch.row_indices);
    Index row = std::ranges::upper_bound(row_offsets, batch.file_offset) - row_offsets.begin() - 1;
    for (Index entry_index = batch.file_offset; entry_index < batch_end; entry_index = row_offsets[++row])
      std::fill_n(&batch.row_indices[entry_index - batch.file_offset],
                  std::min(row_offsets[row + 1], batch_end) - entry_index, row_range.first + row);
    sink(batch);
  });
  return entry_range.count;
}

}  // namespace

template <class T>
matrix::ColumnBlock<T> load_dense_block(const DenseArrayReader& array_reader, bool is_transposed,
                                        Range sample_range) {
  auto local_block = matrix::ColumnBlock<T>::make_dense_block(
      is_transposed ? array_reader.row_count : array_reader.column_count, sample_range.count);
  if (!is_transposed || sample_range.count == 0) {
    array_reader.read_rows(sample_range, local_block.values.data());
    return local_block;
  }
  const Index tile_width = round_up(8192, array_reader.column_block_size);
  const Index tile_height = round_up(ceil_div(2 * kLoadBlockSize, std::min(tile_width, sample_range.count)),
                                     array_reader.row_block_size);
  Buffer<T> tile;
  for (Index row_begin = 0; row_begin < array_reader.row_count; row_begin += tile_height) {
    const Range row_range = Range{0, array_reader.row_count}.get_subrange(row_begin, tile_height);
    for (Index column_begin = sample_range.first; column_begin < sample_range.end();) {
      const Range column_range =
          sample_range.get_subrange(column_begin, tile_width - column_begin % tile_width);
      tile.resize(row_range.count * column_range.count);
      array_reader.read_rectangle(row_range, column_range, tile.data());
      transpose_block(
          tile.data(), row_range.count, column_range.count,
          &local_block.values[(column_begin - sample_range.first) * array_reader.row_count + row_begin],
          array_reader.row_count);
      column_begin = column_range.end();
    }
  }
  return local_block;
}

template <class T>
void transpose_images(matrix::ColumnBlock<T>& images, Index height, Index width) {
  for (Index j = 0; j < images.get_column_count(); ++j) {
    const Vector<T> pixels = images.get_column_values(j);
    transpose_block(pixels.data(), /*row_count=*/width, /*column_count=*/height,
                    images.get_column_values(j).data(), width);
  }
}

NonzeroHistogram compute_row_histogram(const CompressedStorage& matrix) {
  const DenseArrayReader& row_offsets = matrix.row_offsets;
  const Index stored_count = matrix.values.row_count;
  NonzeroHistogram histogram(row_offsets.row_count - 1);
  std::vector<Index> offset_block;
  Index previous_offset = 0;
  for (Index first_row_index = 0; first_row_index < row_offsets.row_count;
       first_row_index += kLoadBlockSize) {
    offset_block.resize(Range{0, row_offsets.row_count}.get_subrange(first_row_index, kLoadBlockSize).count);
    row_offsets.read_rows({first_row_index, std::ssize(offset_block)}, offset_block.data());
    for (Index row = first_row_index; const Index row_offset : offset_block) {
      if (row_offset < previous_offset || row_offset > stored_count || (row == 0 && row_offset != 0)) {
        throw Error(std::format(
            "{}[{}] is {}, but the offsets must ascend from 0 to the stored entry count {}{}",
            row_offsets.name, row, row_offset, stored_count,
            row_offset < 0 ? ". The likely cause is a 32-bit overflow: save it with 64-bit indptr" : ""));
      }
      histogram.cumulative_counts[histogram.compute_bucket_index(row++)] = previous_offset = row_offset;
    }
  }
  if (previous_offset != stored_count)
    throw Error(std::format("the last offset in {} is {}, expected the stored entry count {}",
                            row_offsets.name, previous_offset, stored_count));
  return histogram;
}

template <class T>
matrix::ColumnBlock<T> load_sparse_rows(const CompressedStorage& matrix, Index feature_count,
                                        Range sample_range) {
  matrix::ColumnBlock<T> local_block{feature_count, true, Buffer<Index>(sample_range.count + 1), {}, {}};
  matrix.row_offsets.read_rows({sample_range.first, sample_range.count + 1},
                               local_block.column_offsets.data());
  const Range entry_range{local_block.column_offsets.front(),
                          local_block.column_offsets.back() - local_block.column_offsets.front()};
  for (Index& row_offset : local_block.column_offsets) row_offset -= entry_range.first;
  local_block.feature_indices.resize(entry_range.count);
  read_indices(matrix.indices, entry_range, feature_count, "features", local_block.feature_indices.data());
  local_block.values.resize(entry_range.count);
  matrix.values.read_rows(entry_range, local_block.values.data());
  local_block.sort_and_merge_entries();
  return local_block;
}

CoordinateStorage make_coordinate_storage(CompressedStorage matrix, NonzeroHistogram row_histogram,
                                          Index column_count) {
  const Index declared_count = matrix.values.row_count;
  return {declared_count, [matrix = std::move(matrix), row_histogram = std::move(row_histogram),
                           column_count](int partition_index, int partition_count, const EntrySink& sink) {
            return scan_rows(matrix,
                             row_histogram.compute_partition({0, row_histogram.sample_count}, partition_index,
                                                             partition_count),
                             column_count, sink);
          }};
}

template matrix::ColumnBlock<float> load_dense_block(const DenseArrayReader&, bool, Range);
template matrix::ColumnBlock<double> load_dense_block(const DenseArrayReader&, bool, Range);
template void transpose_images(matrix::ColumnBlock<float>&, Index, Index);
template void transpose_images(matrix::ColumnBlock<double>&, Index, Index);
template matrix::ColumnBlock<float> load_sparse_rows(const CompressedStorage&, Index, Range);
template matrix::ColumnBlock<double> load_sparse_rows(const CompressedStorage&, Index, Range);

}  // namespace ispnmf::io
