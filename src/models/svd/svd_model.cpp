#include "models/svd/svd_model.hpp"

#include "matrix/svd.hpp"
#include "models/initialization.hpp"
#include "optimize/loss.hpp"
#include "optimize/rules/least_squares.hpp"

namespace ispnmf::models {
namespace {

/// Subspace iteration with oversampling. An iteration reads X once. The mean is subtracted from the products
/// and not from X, so sparse data remains sparse.
template <class T, bool kIsCentred>
class SpectralModel final : public FactorModel<T> {
 public:
  explicit SpectralModel(const FitContext<T>& context)
      : problem_(context.problem),
        factors_(context.factors),
        data_unit_(context.data.data_unit),
        mean_(problem_.x.get_feature_sums() *
              (kIsCentred ? 1 / static_cast<double>(problem_.x.get_sample_count()) : 0)),
        checkpoint_scope_(context.observer, "solver") {
    checkpoint_scope_.register_replicated("basis", basis_);
  }

  void configure_stopping(optimize::StoppingRule& rule) const override {
    rule.is_monotone = true;
    rule.window_size = 2;  // the objective does not oscillate
  }

  optimize::IterationSummary run_iteration(Index iteration) override {
    const matrix::DataMatrix<T>& x = problem_.x;
    const Index rank = problem_.options.rank;
    if (iteration == 0) {
      // Add one dimension for the mean, because the first pass does not centre the samples.
      Observer null_observer;
      const Index dimension = choose_sketch_dimension(rank + 1, x.get_feature_count(), x.get_sample_count());
      basis_ = matrix::compute_leading_subspace(x, {dimension, 1, problem_.options.seed}, null_observer, "");
    }
    const Vector<T> offset = (basis_.template cast<double>() * mean_).template cast<T>();
    MirroredMatrix<T> coordinates;
    matrix::Moments<T> moments = x.project_and_compute_moments(
        basis_, offset, coordinates.allocate_on_device(basis_.rows(), x.get_local_samples().count));
    // The coordinates sum to zero up to rounding error, which a large mean would amplify.
    const Range local_features = x.get_local_features();
    moments.cross_product.modify_on_host() -=
        x.get_comm().reduce_sum(backend::compute_row_sums(coordinates.read_on_device())).template cast<T>() *
        mean_.segment(local_features.first, local_features.count).transpose().template cast<T>();

    // Rayleigh-Ritz: compute the leading directions in the subspace, each signed so that its largest entry is
    // positive.
    const matrix::EigenDecomposition eigendecomposition =
        matrix::compute_eigendecomposition(x.get_comm(), moments.gram);
    Matrix<T> rotation = eigendecomposition.eigenvectors.topRows(rank).cast<T>();
    Matrix<T>& wt = factors_.wt.modify_on_host();
    wt = matrix::compute_product<T>(rotation, basis_);
    const Vector<T> signs = (wt.rowwise().maxCoeff().array() < -wt.rowwise().minCoeff().array())
                                .select(-Vector<T>::Ones(rank), 1);
    wt = signs.asDiagonal() * wt;
    rotation = signs.asDiagonal() * rotation;
    factors_.h =
        backend::compute_product(MirroredMatrix<T>(rotation).read_on_device(), coordinates.read_on_device());
    basis_ = matrix::orthonormalize_and_gather_rows<T>(x, moments.cross_product.read_on_host());

    const double reference_squared_norm = kIsCentred ? problem_.total_scatter : x.get_squared_norm();
    double residual = x.get_squared_norm() - static_cast<double>(x.get_sample_count()) * mean_.squaredNorm() -
                      eigendecomposition.eigenvalues.head(rank).sum();
    if (optimize::has_catastrophic_cancellation<T>(residual, x.get_squared_norm()))
      residual = matrix::compute_centred_residual(x, mean_, wt, factors_.h.read_on_host());
    factors_.cost = residual / problem_.total_scatter;
    factors_.relative_error = std::sqrt(residual / reference_squared_norm);
    return {factors_.cost, factors_.relative_error};
  }

  void add_model_arrays(Factorization<T>& result, bool /*is_finished*/) const override {
    if (kIsCentred)
      result.mean =
          problem_.x.get_feature_sums() * (data_unit_ / static_cast<double>(problem_.x.get_sample_count()));
  }

  /// Solves the unconstrained least-squares problem of each centred sample.
  static void transform_samples(TransformContext<T>& context) {
    const matrix::DataMatrix<T>& x = context.data.x;
    const Matrix<T>& wt = context.wt;
    Vector<double> mean = Vector<double>::Zero(x.get_feature_count());
    if (context.model.mean.size() > 0)
      mean = context.model.mean(context.observed_features) / context.data.data_unit;
    optimize::QuadraticSubproblem<T> least_squares{
        .gram = matrix::compute_distributed_gram<T>(x, wt),
        .negative_gradient_part = matrix::compute_product<T>(wt, x.get_local_block())};
    least_squares.negative_gradient_part.modify_on_host().colwise() -=
        (wt.template cast<double>() * mean).template cast<T>().eval();
    context.h.setZero(wt.rows(), least_squares.negative_gradient_part.get_column_count());
    // The second pass is one step of iterative refinement.
    for (int pass_index = 0; pass_index < 2; ++pass_index)
      optimize::rules::solve_unconstrained(least_squares, context.h);

    const double centred_squared_norm =
        x.get_squared_norm() -
        mean.dot(2 * x.get_feature_sums() - static_cast<double>(x.get_sample_count()) * mean);
    context.relative_error = std::sqrt(matrix::compute_centred_residual(x, mean, wt, context.h) /
                                       std::max(centred_squared_norm, 1e-12 * x.get_squared_norm() + 1e-30));
    context.embedding = static_cast<T>(context.data.data_unit) * context.h;
  }

 private:
  const optimize::Problem<T>& problem_;
  optimize::Factors<T>& factors_;
  double data_unit_;
  Vector<double> mean_;  // zero unless kIsCentred
  Matrix<T> basis_;
  CheckpointScope checkpoint_scope_;
};

template <class T>
using SvdModel = SpectralModel<T, false>;
template <class T>
using PcaModel = SpectralModel<T, true>;

}  // namespace

ModelEntry make_svd_entry() {
  return {.id = Model::kSvd,
          .name = "svd",
          .title = "a truncated SVD",
          .implementation = bind_model_class<SvdModel>(),
          .traits = {.accepts_negative_data = true, .has_signed_basis = true},
          .defaults = {.tol = 1e-6}};
}

ModelEntry make_pca_entry() {
  return {.id = Model::kPca,
          .name = "pca",
          .title = "PCA",
          .implementation = bind_model_class<PcaModel>(),
          .traits = {.accepts_negative_data = true, .has_signed_basis = true, .keeps_empty_samples = true},
          .defaults = {.tol = 1e-6},
          .arrays = {get_mean_spec()}};
}

}  // namespace ispnmf::models
