#pragma once

#include "models/factor_model.hpp"

/// The effect of a fit's penalties and constraints on the coefficients h of training sample j, as
/// h'G h / 2 + (s + o_j)'h. A model stores G, s and the offsets o_j. A new sample is fitted under the
/// objective of its nearest training sample.
namespace ispnmf::models {

inline constexpr const char* kPenaltyOffsetsName = "model/penalty_offsets";

template <class T>
struct SamplePenalty {
  optimize::QuadraticSubproblem<T> subproblem;

  /// G may make the objective nonconvex, so each sample starts from the coefficients of its nearest training
  /// sample.
  Matrix<T> initial_h;
};

/// Adds /model/products, /model/penalty, the r x (r + 1) matrix [G s], and /model/penalty_offsets, in the
/// units of the input, to the finished `result`. Adds nothing if CoefficientTerms covers all of the fit's
/// variants. Collective.
///
/// With the other samples fixed, the gradient of a norm, orthogonality or volume penalty is affine in h, so a
/// regression on H recovers it exactly. The Lagrange multipliers of --sparseness-h follow from the optimality
/// conditions. o_j is the remainder of those conditions at sample j: the attraction to its neighbours or its
/// class, and the gradient that the fit's tolerance left.
template <class T>
void add_sample_penalty(const FitContext<T>& context, double loss_unit, Factorization<T>& result);

/// Adds only /model/penalty_offsets to the finished `result`, if it has penalties: their gradient at each
/// sample, relative to the loss |x - W h|^2 / 2. Collective.
template <class T>
void add_penalty_gradients(const FitContext<T>& context, Factorization<T>& result);

/// Returns /model/penalty_offsets, with a column per local sample of `model`, or an empty matrix if it is
/// absent and not required. Collective.
template <class T>
Matrix<double> load_penalty_offsets(const parallel::Communicator& comm, const Factorization<T>& model,
                                    bool is_required);

/// Returns the stored penalty for the new samples of `context`, or no value if the model has none.
/// Collective.
template <class T>
std::optional<SamplePenalty<T>> load_sample_penalty(const TransformContext<T>& context);

}  // namespace ispnmf::models
