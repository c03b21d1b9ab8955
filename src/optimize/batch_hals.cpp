#include "optimize/batch_hals.hpp"

#include "matrix/symmetric_eigen.hpp"

namespace ispnmf::optimize {
namespace {

/// Returns the pseudo-inverse of a Gram matrix, without the directions that rounding error dominates.
Matrix<double> invert_gram(const Matrix<double>& gram) {
  const auto [eigenvalues, eigenvectors] = matrix::compute_local_eigendecomposition(gram);
  const Vector<double> inverses =
      (eigenvalues.array() > 1e-6 * eigenvalues[0]).select(eigenvalues.cwiseInverse(), 0);
  return eigenvectors.transpose() * inverses.asDiagonal() * eigenvectors;
}

template <class T>
MirroredMatrix<T> select_columns(const MirroredMatrix<T>& source, std::span<const Index> indices) {
  return Matrix<T>(source.read_on_host()(Eigen::indexing::all, indices));
}

}  // namespace

template <class T>
BatchHals<T>::BatchHals(const matrix::DataMatrix<T>& x, const SampleBatches& batches, double scale)
    : FusedHals<T>(x, scale, 0), x_(x), grouping_(batches.indices, batches.get_batch_count()) {
  batches_.reserve(batches.get_batch_count());
  for (Index b = 0; b < batches.get_batch_count(); ++b) {
    matrix::ColumnBlock<T> block;
    block.clear_columns(x.get_feature_count(), x.get_local_block().is_sparse);
    for (const Index j : grouping_[b]) block.append_column(x.get_local_block(), j);
    batches_.push_back({grouping_[b], {serial_comm_, std::move(block)}});
  }
}

template <class T>
template <class MomentFunction>
Matrix<double> BatchHals<T>::collect_moments(Index rank, const MomentFunction& compute_moments) {
  const Index feature_count = x_.get_feature_count();
  cross_products_.setZero(rank, std::ssize(batches_) * feature_count);
  grams_.setZero(rank, std::ssize(batches_) * rank);
  Matrix<double> local_gram = Matrix<double>::Zero(rank, rank);
  for (const auto& [b, batch] : std::views::enumerate(batches_)) {
    if (batch.sample_indices.empty()) continue;
    const matrix::Moments<T> moments = compute_moments(batch, b);
    cross_products_.middleCols(b * feature_count, feature_count) = moments.cross_product.read_on_host();
    grams_.middleCols(b * rank, rank) = moments.gram;
    local_gram += moments.gram;
  }
  cross_products_ = x_.get_comm().reduce_sum(std::move(cross_products_));
  grams_ = x_.get_comm().reduce_sum(std::move(grams_));
  return local_gram;
}

template <class T>
matrix::Moments<T> BatchHals<T>::update_h(const AlternatingStepInput<T>& step_input,
                                          backend::HalsStep<T> step, Factors<T>& factors) {
  const Index rank = factors.wt.get_row_count();
  const Index feature_count = x_.get_feature_count();
  Matrix<T> h(rank, x_.get_local_samples().count);
  const Matrix<double> local_gram = collect_moments(rank, [&](const Batch& batch, Index b) {
    const std::span<const Index> indices = batch.sample_indices;
    const Matrix<T> offsets = factors.batch_wt.middleCols(b * feature_count, feature_count);
    const MirroredMatrix<T> wt = Matrix<T>(factors.wt.read_on_host() + offsets);
    const Matrix<double> gram =
        backend::compute_gram(wt.read_on_device()) + kBatchOffsetWeight * matrix::compute_gram<T>(offsets);
    const MirroredMatrix<T> initial_h = select_columns(step_input.initial_h, indices);
    const MirroredMatrix<T> gradient = select_columns(step_input.proximal_term->gradient, indices);
    const MirroredMatrix<T> curvature = select_columns(step_input.proximal_term->curvature, indices);
    MirroredMatrix<T> previous_h = select_columns(*step_input.previous_h, indices);
    step.gram = backend::get_span(gram);
    step.initial_h = initial_h.read_on_device();
    step.gradient = gradient.read_on_device();
    step.curvature = curvature.read_on_device().data;
    step.extrapolation.previous = previous_h.modify_on_device();

    MirroredMatrix<T> batch_h;
    matrix::Moments<T> moments = batch.x.update_hals_and_compute_moments(
        wt, step, batch_h.allocate_on_device(rank, std::ssize(indices)));
    h(Eigen::indexing::all, indices) = batch_h.read_on_host();
    step_input.previous_h->modify_on_host()(Eigen::indexing::all, indices) = previous_h.read_on_host();
    return moments;
  });
  factors.h = std::move(h);

  const Range local_features = x_.get_local_features();
  Matrix<T> cross_product = Matrix<T>::Zero(rank, local_features.count);
  for (Index b = 0; b < std::ssize(batches_); ++b)
    cross_product +=
        cross_products_.middleCols(b * feature_count + local_features.first, local_features.count);
  return {std::move(cross_product), local_gram};
}

template <class T>
void BatchHals<T>::solve_offsets(Factors<T>& factors) const {
  const Matrix<T>& wt = factors.wt.read_on_host();
  const Index rank = wt.rows();
  factors.batch_wt.resize(rank, cross_products_.cols());
  double gain = 0;
  for (Index b = 0; b < std::ssize(batches_); ++b) {
    const Matrix<double> gram = grams_.middleCols(b * rank, rank);
    const Matrix<T> residual_products = cross_products_.middleCols(b * wt.cols(), wt.cols()) -
                                        matrix::compute_product<T>(Matrix<T>(gram.cast<T>()), wt);
    const Matrix<T> offsets = matrix::compute_product<T>(
        Matrix<T>((invert_gram(gram) / (1 + kBatchOffsetWeight)).template cast<T>()), residual_products);
    gain += matrix::compute_inner_product<T>(offsets, residual_products);
    factors.batch_wt.middleCols(b * wt.cols(), wt.cols()) = offsets;
  }
  x_.get_comm().broadcast_value(gain);  // the solver branches on the cost, so it must be identical everywhere
  factors.cost -= gain / (2 * this->get_loss_unit());
}

template <class T>
void BatchHals<T>::update_factors(const AlternatingStepInput<T>& step_input, Factors<T>& factors) {
  FusedHals<T>::update_factors(step_input, factors);
  solve_offsets(factors);
}

template <class T>
void BatchHals<T>::evaluate_factors(Factors<T>& factors) {
  FusedHals<T>::evaluate_factors(factors);
  collect_moments(factors.wt.get_row_count(), [&](const Batch& batch, Index /*batch_index*/) {
    return batch.x.compute_moments(select_columns(factors.h, batch.sample_indices));
  });
  solve_offsets(factors);
}

template class BatchHals<float>;
template class BatchHals<double>;

}  // namespace ispnmf::optimize
