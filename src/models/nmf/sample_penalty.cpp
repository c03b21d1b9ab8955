#include "models/nmf/sample_penalty.hpp"

#include <Eigen/QR>
#include <format>

#include "models/nmf/imputation.hpp"
#include "models/reference_samples.hpp"
#include "optimize/loss_table.hpp"
#include "optimize/penalty_sum.hpp"

namespace ispnmf::models {
namespace {

constexpr const char* kSamplePenaltyName = "model/penalty";

bool has_sample_penalty(const FitOptions& options) {
  const auto is_in_coefficient_terms = [](const std::string& name) { return name == "l1-h" || name == "l2"; };
  return options.sparseness_h ||
         !std::ranges::all_of(options.penalties | std::views::keys, is_in_coefficient_terms);
}

/// Returns the [G s] for which G h_j + s is closest to column j of `gradient`, over all samples. Collective.
Matrix<double> regress_gradient(const parallel::Communicator& comm, const Matrix<double>& h,
                                const Matrix<double>& gradient) {
  const Index rank = h.rows();
  Matrix<double> stacked_rows(2 * rank + 1, h.cols());
  stacked_rows.topRows(rank) = h;
  stacked_rows.row(rank).setOnes();
  stacked_rows.bottomRows(rank) = gradient;
  const Matrix<double> moments = comm.reduce_sum(matrix::compute_gram<double>(stacked_rows));
  // The column of G for a nearly dead component would only fit rounding error, so it is set to zero.
  const Vector<double> row_norms = moments.diagonal().head(rank + 1).cwiseSqrt();
  Vector<double> scales =
      (row_norms.array() > 1e-4 * row_norms.head(rank).maxCoeff()).select(row_norms.cwiseInverse(), 0);
  scales[rank] = 1 / std::max(row_norms[rank], 1.0);
  const Matrix<double> correlations =
      scales.asDiagonal() * moments.topLeftCorner(rank + 1, rank + 1) * scales.asDiagonal();
  Eigen::ColPivHouseholderQR<Matrix<double>> decomposition(rank + 1, rank + 1);
  decomposition.setThreshold(1e-10).compute(correlations);
  const Matrix<double> right_hand_side = scales.asDiagonal() * moments.topRightCorner(rank + 1, rank);
  const Matrix<double> coefficients = decomposition.solve(right_hand_side);
  return (scales.asDiagonal() * coefficients).transpose();
}

/// Adds the multipliers of a constraint on the L1 and L2 norms of each row of H to `penalty`. At a positive
/// entry h_kj, they cancel the objective's `gradient`: gradient_kj + mu_k h_kj + lambda_k = 0. Collective.
void add_sparseness_multipliers(const parallel::Communicator& comm, const Matrix<double>& h,
                                const Matrix<double>& gradient, Matrix<double>& penalty) {
  for (Index k = 0; k < h.rows(); ++k) {
    std::vector<Index> support;
    for (Index j = 0; j < h.cols(); ++j) {
      if (h(k, j) > 0) support.push_back(j);
    }
    const Matrix<double> multipliers = regress_gradient(comm, h.row(k)(support), -gradient.row(k)(support));
    penalty(k, k) += multipliers(0);
    penalty(k, h.rows()) += multipliers(1);
  }
}

/// Converts [G s] and `offsets` for data divided by `data_unit` to the units of the input. The loss scales
/// with the power beta.
void rescale_penalty(Matrix<double>& penalty, Matrix<double>& offsets, const FitOptions& options,
                     double data_unit) {
  const double gram_scale = std::pow(data_unit, optimize::find_loss(options.loss).beta - 2);
  penalty *= gram_scale;
  penalty.rightCols(1) *= data_unit;
  offsets *= gram_scale * data_unit;
}

/// Returns the factors of `result` in the units of `data`, without the all-zero samples.
template <class T>
optimize::Factors<T> extract_factors(const preprocess::PreprocessedData<T>& data,
                                     const Factorization<T>& result) {
  return {result.w.transpose(), (result.scales / data.data_unit).template cast<T>().asDiagonal() *
                                    result.embedding(Eigen::indexing::all, data.retained_indices)};
}

/// Stores `offsets`, which has a column per retained sample of `data`, with zeros for the other samples.
template <class T>
void store_penalty_offsets(const preprocess::PreprocessedData<T>& data, const Matrix<double>& offsets,
                           Factorization<T>& result) {
  Matrix<double> input_offsets = Matrix<double>::Zero(offsets.rows(), data.count_local_inputs());
  input_offsets(Eigen::indexing::all, data.retained_indices) = offsets;
  result.model_data.arrays[kPenaltyOffsetsName] =
      make_array(std::move(input_offsets), Distribution::kPartitionedBySample);
}

/// Returns the majorizer of the penalties of `options` at `factors`, as a subproblem for H. Collective.
template <class T>
optimize::QuadraticSubproblem<T> build_penalty_bound(const optimize::Problem<T>& problem,
                                                     const FitOptions& options,
                                                     const optimize::Factors<T>& factors, double loss_unit) {
  const optimize::Problem<T> penalized_problem{
      problem.x,       options,         problem.total_scatter, problem.input_sample_count,
      problem.weights, problem.classes, problem.graph};
  const Index rank = factors.h.get_row_count();
  optimize::QuadraticSubproblem<T> bound{
      .gram = Matrix<double>::Zero(rank, rank),
      .negative_gradient_part = Matrix<T>::Zero(rank, factors.h.get_column_count())};
  optimize::PenaltySum<T>(penalized_problem).add_bound(optimize::FactorKind::kH, factors, loss_unit, bound);
  return bound;
}

/// Returns the offsets with which `h` satisfies the optimality conditions: `loss_gradient` + G h + s + o is 0
/// at a positive entry, and non-negative at a zero, where `remainder`, the rest of the penalties' gradient,
/// is kept if it suffices.
Matrix<double> compute_penalty_offsets(const Matrix<double>& h, const Matrix<double>& penalty,
                                       const Matrix<double>& loss_gradient, const Matrix<double>& remainder) {
  constexpr double kZeroThreshold = 1e-3;  // multiplicative updates only approach zero
  Matrix<double> offsets =
      -((loss_gradient + penalty.leftCols(h.rows()) * h).colwise() + penalty.col(h.rows()));
  for (Index j = 0; j < h.cols(); ++j) {
    const double max_zero = kZeroThreshold * h.col(j).maxCoeff();
    for (Index k = 0; k < h.rows(); ++k) {
      if (h(k, j) <= max_zero) offsets(k, j) = std::max(offsets(k, j), remainder(k, j));
    }
  }
  return offsets;
}

/// Returns, for each new sample, the column of `values` for the training sample with the nearest W'x.
/// Collective.
template <class T>
Matrix<double> fetch_nearest_columns(const TransformContext<T>& context, const Matrix<double>& values) {
  const Factorization<T>& model = context.model;
  const matrix::DataMatrix<T>& x = context.data.x;
  if (model.products.rows() == 0) throw InputError("/model/products is missing");
  Matrix<T> products = matrix::compute_product<T>(context.wt, x.get_local_block());
  // Unobserved features are assumed to contribute in proportion to their weight in W.
  if (has_unobserved_features(context))
    products = model.w.colwise()
                   .squaredNorm()
                   .transpose()
                   .cwiseQuotient(context.wt.rowwise().squaredNorm().cwiseMax(T{1e-30}))
                   .asDiagonal() *
               products;
  const auto data_unit = static_cast<T>(context.data.data_unit);
  const ReferenceSamples<T> training_samples(x.get_comm(), model.products,
                                             find_nonzero_columns(model.products));
  Observer null_observer;
  const Matrix<Index> ids =
      training_samples.find_nearest_samples(data_unit * products, 1, null_observer, "").ids;
  return training_samples.fetch_values(values, std::span(ids.data(), ids.size()));
}

}  // namespace

template <class T>
void add_sample_penalty(const FitContext<T>& context, double loss_unit, Factorization<T>& result) {
  const optimize::Problem<T>& problem = context.problem;
  if (!has_sample_penalty(problem.options)) return;
  const parallel::Communicator& comm = problem.x.get_comm();
  const optimize::Factors<T> factors = extract_factors(context.data, result);
  const Matrix<double>& h = factors.h.read_on_host().template cast<double>();
  const Index rank = h.rows();
  const auto compute_gradient = [&](const optimize::QuadraticSubproblem<T>& subproblem) -> Matrix<double> {
    return subproblem.compute_gradient(factors.h.read_on_host()).template cast<double>();
  };
  FitOptions graphless_options = problem.options;
  graphless_options.penalties.erase("graph");
  const auto bound = build_penalty_bound(problem, problem.options, factors, loss_unit);
  const auto graphless_bound = build_penalty_bound(problem, graphless_options, factors, loss_unit);
  Matrix<double> penalty = regress_gradient(comm, h, compute_gradient(graphless_bound));
  for (Index k = 0; k < rank; ++k) {
    if (penalty.col(k).isZero(0)) penalty.col(k) = penalty.row(k).head(rank).transpose().eval();
  }
  penalty.leftCols(rank) = ((penalty.leftCols(rank) + penalty.leftCols(rank).transpose()) / 2).eval();
  // With its neighbours fixed, the graph term's curvature at a sample is half of the shift of its majorizer.
  penalty.diagonal().array() += comm.reduce_sum(double{bound.shift.sum()} - graphless_bound.shift.sum()) /
                                (2 * static_cast<double>(problem.x.get_sample_count()));
  const Matrix<double> penalty_gradient = compute_gradient(bound);
  const Matrix<double> remainder =
      (penalty_gradient - penalty.leftCols(rank) * h).colwise() - penalty.col(rank);
  const Matrix<double> loss_gradient =
      compute_gradient(optimize::make_loss(problem)->build_subproblem(optimize::FactorKind::kH, factors));
  if (problem.options.sparseness_h)
    add_sparseness_multipliers(comm, h, loss_gradient + penalty_gradient, penalty);

  Matrix<double> offsets = compute_penalty_offsets(h, penalty, loss_gradient, remainder);
  rescale_penalty(penalty, offsets, problem.options, context.data.data_unit);
  store_products(context.data, result);
  result.model_data.arrays[kSamplePenaltyName] = make_array(Matrix<double>(penalty.transpose()));
  store_penalty_offsets(context.data, offsets, result);
}

template <class T>
void add_penalty_gradients(const FitContext<T>& context, Factorization<T>& result) {
  const optimize::Problem<T>& problem = context.problem;
  if (problem.options.penalties.empty()) return;
  const optimize::Factors<T> factors = extract_factors(context.data, result);
  const Matrix<T> gradient = build_penalty_bound(problem, problem.options, factors, problem.total_scatter / 2)
                                 .compute_gradient(factors.h.read_on_host());
  store_penalty_offsets(context.data, context.data.data_unit * gradient.template cast<double>(), result);
}

template <class T>
Matrix<double> load_penalty_offsets(const parallel::Communicator& comm, const Factorization<T>& model,
                                    bool is_required) {
  Matrix<double> offsets;
  if (!load_array(model.model_data, kPenaltyOffsetsName, offsets) && !is_required) return offsets;
  if (comm.reduce_any(offsets.rows() != model.embedding.rows() || offsets.cols() != model.embedding.cols() ||
                      !offsets.allFinite()))
    throw InputError(
        std::format("/{} must be a finite matrix with the shape of /embedding", kPenaltyOffsetsName));
  return offsets;
}

template <class T>
std::optional<SamplePenalty<T>> load_sample_penalty(const TransformContext<T>& context) {
  const Factorization<T>& model = context.model;
  const Index rank = context.wt.rows();
  Matrix<double> penalty;
  if (!load_array(model.model_data, kSamplePenaltyName, penalty)) return std::nullopt;
  penalty.transposeInPlace();
  if (penalty.rows() != rank || penalty.cols() != rank + 1 || !penalty.allFinite())
    throw InputError(std::format("/{} must be a finite {} x {} matrix", kSamplePenaltyName, rank, rank + 1));
  Matrix<double> offsets = load_penalty_offsets(context.data.x.get_comm(), model, /*is_required=*/true);
  rescale_penalty(penalty, offsets, model.options, 1 / context.data.data_unit);
  Matrix<double> training_columns(2 * rank, offsets.cols());
  training_columns.topRows(rank) = offsets;
  training_columns.bottomRows(rank) = model.embedding.template cast<double>() / context.data.data_unit;
  const Matrix<double> nearest_columns = fetch_nearest_columns(context, training_columns);

  // The penalties scale with the norms of the basis vectors, which shrink if features are unobserved.
  const Vector<double> norm_ratios = context.wt.template cast<double>().rowwise().norm().cwiseQuotient(
      model.w.template cast<double>().colwise().norm().transpose().cwiseMax(1e-300));
  const Matrix<T> slopes = ((norm_ratios.cwiseAbs2().asDiagonal() * nearest_columns.topRows(rank)).colwise() +
                            norm_ratios.cwiseProduct(penalty.col(rank)))
                               .template cast<T>();
  return SamplePenalty<T>{
      {.gram = norm_ratios.asDiagonal() * penalty.leftCols(rank) * norm_ratios.asDiagonal(),
       .negative_gradient_part = (-slopes).cwiseMax(0),
       .positive_gradient_part = slopes.cwiseMax(0)},
      nearest_columns.bottomRows(rank).template cast<T>()};
}

#define ISPNMF_INSTANTIATE(T)                                                                          \
  template void add_sample_penalty(const FitContext<T>&, double, Factorization<T>&);                   \
  template void add_penalty_gradients(const FitContext<T>&, Factorization<T>&);                        \
  template Matrix<double> load_penalty_offsets(const parallel::Communicator&, const Factorization<T>&, \
                                               bool);                                                  \
  template std::optional<SamplePenalty<T>> load_sample_penalty(const TransformContext<T>&);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::models
