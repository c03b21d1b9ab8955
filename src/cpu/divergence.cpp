#include <array>

#include "cpu/mixed_precision_accumulator.hpp"

namespace ispnmf::cpu {
namespace {

using backend::Divergence;

/// The sample count of a tile, chosen so that X, W H and the gradient fit in the L2 cache.
constexpr Index kEntrywiseTileSize = 24;

/// Holds one worker's tile of samples: their entries, and the corresponding entries of W H.
template <class T>
class ModelTile {
 public:
  /// `w` is padded. It is W' if the divergence uses only the stored entries, and otherwise W.
  ModelTile(const Divergence<T>& divergence, View<const T> w, View<const T> h)
      : x_(divergence.x),
        weights_(divergence.weights),
        uses_stored_only_(divergence.uses_stored_only),
        w_(w),
        h_(h),
        h_tile_(h.row_count, kEntrywiseTileSize) {
    if (!uses_stored_only_) dense_model_.resize_and_zero(x_.feature_count, kEntrywiseTileSize);
  }

  void load_samples(Range sample_range) {
    sample_range_ = sample_range;
    map_to_eigen(h_tile_.get_view().slice_columns({0, sample_range.count})) =
        map_to_eigen(h_.slice_columns(sample_range));
    if (uses_stored_only_) {
      stored_model_.resize(x_.column_offsets[sample_range.end()] - x_.column_offsets[sample_range.first]);
      get_active_kernels<T>().evaluate_sparse_model(w_, x_.get_sparse_view(sample_range), get_h_tile(),
                                                    stored_model_.data());
      return;
    }
    get_active_kernels<T>().multiply_dense(w_, get_h_tile(), dense_model_.get_view(),
                                           kernels::OutputMode::kOverwrite);
    if (x_.is_sparse) expand_sparse_samples();
  }

  View<const T> get_h_tile() const { return h_tile_.get_view().slice_columns({0, sample_range_.count}); }

  /// Calls `visitor` with each contiguous run of entries and its offset in the tile.
  template <class Visitor>
  void for_each_run(const Visitor& visitor) const {
    const Index first_entry_index = x_.column_offsets[sample_range_.first];
    const bool is_expanded = x_.is_sparse && !uses_stored_only_;
    const T* x = is_expanded ? expanded_x_.data() : x_.values + first_entry_index;
    const T* weights = weights_ == nullptr ? nullptr
                       : is_expanded       ? expanded_weights_.data()
                                           : weights_ + first_entry_index;
    if (uses_stored_only_)
      return visitor(kernels::EntrySpan<T>{x, stored_model_.data(), weights, std::ssize(stored_model_)}, 0);
    for (Index c = 0, entry_offset = 0; c < sample_range_.count; ++c, entry_offset += x_.feature_count) {
      visitor(kernels::EntrySpan<T>{x + entry_offset, dense_model_.get_view().get_pointer(0, c),
                                    weights != nullptr ? weights + entry_offset : nullptr, x_.feature_count},
              entry_offset);
    }
  }

  /// Gives `block` the sparsity pattern of the tile, with uninitialized values.
  void copy_pattern(matrix::ColumnBlock<T>& block) const {
    block.clear_columns(x_.feature_count, uses_stored_only_);
    for (Index j = sample_range_.first; j < sample_range_.end(); ++j) {
      block.column_offsets.push_back(block.column_offsets.back() +
                                     (uses_stored_only_ ? x_.get_entry_count(j) : x_.feature_count));
    }
    block.values.resize(block.column_offsets.back());
    if (uses_stored_only_)
      block.feature_indices.assign(x_.feature_indices + x_.column_offsets[sample_range_.first],
                                   x_.feature_indices + x_.column_offsets[sample_range_.end()]);
  }

 private:
  /// Expands the sparse samples to a dense tile, in which the implicit zeros have weight 1.
  void expand_sparse_samples() {
    expanded_x_.setZero(x_.feature_count, sample_range_.count);
    if (weights_ != nullptr) expanded_weights_.setOnes(x_.feature_count, sample_range_.count);
    for (Index c = 0; c < sample_range_.count; ++c) {
      Index entry_index = x_.column_offsets[sample_range_.first + c];
      x_.for_each_entry(sample_range_.first + c, [&](Index feature_index, T value) {
        expanded_x_(feature_index, c) = value;
        if (weights_ != nullptr) expanded_weights_(feature_index, c) = weights_[entry_index++];
      });
    }
  }

  BlockView<T> x_;
  const T* weights_;
  bool uses_stored_only_;
  View<const T> w_;
  View<const T> h_;
  Range sample_range_;
  kernels::PaddedMatrix<T> h_tile_;
  kernels::PaddedMatrix<T> dense_model_;
  Buffer<T> stored_model_;
  Matrix<T> expanded_x_;
  Matrix<T> expanded_weights_;
};

/// Returns the padded copy of W' or W that ModelTile takes.
template <class T>
kernels::PaddedMatrix<T> pad_basis(const Divergence<T>& divergence, View<const T> wt) {
  return kernels::make_padded_copy<T>(divergence.uses_stored_only ? wt : wt.get_transpose());
}

template <class T>
kernels::LossSums compute_loss(Divergence<T> divergence, View<const T> wt, View<const T> h) {
  const int worker_count = count_accumulating_workers<T>(divergence.x);
  const kernels::PaddedMatrix<T> basis = pad_basis(divergence, wt);
  std::vector<kernels::LossSums> worker_sums(worker_count);
  parallel::run_workers(worker_count, [&](int worker_index) {
    const Range worker_range = matrix::get_balanced_partition<T>(divergence.x, worker_index, worker_count);
    ModelTile<T> tile(divergence, basis.get_view(), h);
    kernels::LossSums sums;
    for (Index j = worker_range.first; j < worker_range.end(); j += kEntrywiseTileSize) {
      tile.load_samples(worker_range.get_subrange(j, kEntrywiseTileSize));
      tile.for_each_run([&](kernels::EntrySpan<T> entries, Index) {
        get_active_kernels<T>().accumulate_loss(divergence.beta, entries, sums);
      });
    }
    worker_sums[worker_index] = sums;
  });
  kernels::LossSums total_sums;
  for (const kernels::LossSums& sums : worker_sums) total_sums += sums;
  return total_sums;
}

template <class T>
void compute_loss_gradient(Divergence<T> divergence, View<const T> wt, View<const T> h, bool is_for_h,
                           backend::GradientParts<T> gradient) {
  const int worker_count = count_accumulating_workers<T>(divergence.x);
  const int part_count = gradient.positive_part.row_count > 0 ? 2 : 1;
  const std::array output_parts{gradient.negative_part, gradient.positive_part};
  std::array sums{WorkerAccumulators<T>(worker_count), WorkerAccumulators<T>(worker_count)};
  const kernels::PaddedMatrix<T> basis = pad_basis(divergence, wt);
  const kernels::PaddedMatrix<T> wt_copy =
      is_for_h && !divergence.uses_stored_only ? kernels::make_padded_copy(wt) : kernels::PaddedMatrix<T>();
  const View<const T> padded_wt = (divergence.uses_stored_only ? basis : wt_copy).get_view();

  parallel::run_workers(worker_count, [&](int worker_index) {
    const Range worker_range = matrix::get_balanced_partition<T>(divergence.x, worker_index, worker_count);
    ModelTile<T> tile(divergence, basis.get_view(), h);
    std::array<matrix::ColumnBlock<T>, 2> gradient_blocks;
    kernels::PaddedMatrix<T> projected_gradient(h.row_count, kEntrywiseTileSize);
    for (int part_index = 0; part_index < part_count && !is_for_h; ++part_index)
      sums[part_index][worker_index].resize_and_zero(h.row_count, wt.column_count);
    for (Index j = worker_range.first; j < worker_range.end(); j += kEntrywiseTileSize) {
      const Range sample_range = worker_range.get_subrange(j, kEntrywiseTileSize);
      const Range tile_columns{0, sample_range.count};
      tile.load_samples(sample_range);
      for (int part_index = 0; part_index < part_count; ++part_index)
        tile.copy_pattern(gradient_blocks[part_index]);
      tile.for_each_run([&](kernels::EntrySpan<T> entries, Index entry_offset) {
        get_active_kernels<T>().compute_gradient_parts(
            divergence.beta, entries, gradient_blocks[0].values.data() + entry_offset,
            part_count == 2 ? gradient_blocks[1].values.data() + entry_offset : nullptr);
      });
      for (int part_index = 0; part_index < part_count; ++part_index) {
        const BlockView<T> gradient_block = gradient_blocks[part_index].get_view();
        if (is_for_h) {
          const View<T> product = projected_gradient.get_view().slice_columns(tile_columns);
          matrix::multiply_columns(padded_wt, gradient_block, tile_columns, product);
          map_to_eigen(output_parts[part_index].slice_columns(sample_range)) = map_to_eigen(product);
        } else {
          sums[part_index][worker_index].add_cross_product(tile.get_h_tile(), gradient_block, tile_columns);
        }
      }
    }
  });
  for (int part_index = 0; part_index < part_count && !is_for_h; ++part_index)
    sum_accumulators<T>(sums[part_index], output_parts[part_index]);
}

}  // namespace

template <class T>
void bind_divergence_operations(Operations<T>& operations) {
  operations.compute_loss = compute_loss<T>;
  operations.compute_loss_gradient = compute_loss_gradient<T>;
}

template void bind_divergence_operations(Operations<float>&);
template void bind_divergence_operations(Operations<double>&);

}  // namespace ispnmf::cpu
