#pragma once

#include <memory>

#include "ispnmf/input_matrix.hpp"
#include "parallel/communicator.hpp"
#include "workflow/data_source.hpp"

namespace ispnmf::workflow {

/// Returns a source that reads `input`, which must outlive it. Throws InputError if the sizes, offsets or
/// indices of `input` are inconsistent. Collective.
std::unique_ptr<DataSource> make_memory_source(const parallel::Communicator& comm, const InputMatrix& input);

/// Returns an InputMatrix that owns `block`.
template <class T>
InputMatrix wrap_column_block(matrix::ColumnBlock<T> block) {
  const auto owner = std::make_shared<const matrix::ColumnBlock<T>>(std::move(block));
  InputMatrix input{owner->feature_count, owner->get_column_count(), std::span<const T>(owner->values)};
  if (owner->is_sparse) input.offsets = std::span<const Index>(owner->column_offsets);
  input.feature_indices = owner->feature_indices;
  input.owner = owner;
  return input;
}

}  // namespace ispnmf::workflow
