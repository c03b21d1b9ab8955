#pragma once

#include "core/observer.hpp"
#include "ispnmf/options.hpp"
#include "matrix/data_matrix.hpp"
#include "optimize/quadratic.hpp"

namespace ispnmf::analysis {

/// Assigns the features and the samples to ten folds by a hash. An entry, zero or not, is held out if its
/// feature and its sample are in the same fold. No mask is stored, and all samples of a fold share one Gram
/// matrix.
class Folds {
 public:
  /// Requires at least two features and two samples.
  Folds(Index feature_count, Index sample_count, std::uint64_t seed);

  Index get_fold_count() const { return fold_count_; }

  /// Returns the fold of each sample (FactorKind::kH) or feature in `items`. Each aligned run of
  /// `get_fold_count()` items covers every fold.
  std::vector<std::int32_t> assign_folds(optimize::FactorKind factor_kind, Range items) const;

 private:
  Index fold_count_;
  std::uint64_t seed_;
};

template <class T>
struct HeldOutFit {
  Matrix<T> wt;  ///< each row has unit norm or is zero
  Matrix<T> h;
  double heldout_error = 0;  ///< |X - W H| / |X| over the held-out entries
  double training_error = 0;
};

/// Fits plain NMF from a random initialization to the training entries of the folds for `options.seed`. The
/// loss must be Frobenius or KL. Stores a second copy of the data. Collective and resumable.
template <class T>
HeldOutFit<T> fit_with_held_out_entries(const matrix::DataMatrix<T>& x, const FitOptions& options,
                                        Observer& observer);

/// The same for data with weights or missing entries. `weights` has one weight per stored entry, or is null
/// if all are 1. Only stored entries are held out, and both errors are weighted.
template <class T>
HeldOutFit<T> fit_with_held_out_weights(const matrix::DataMatrix<T>& x, const matrix::ColumnBlock<T>* weights,
                                        const FitOptions& options, Observer& observer);

}  // namespace ispnmf::analysis
