#pragma once

#include <memory>

#include "analysis/held_out.hpp"
#include "analysis/sweep_options.hpp"
#include "analysis/sweep_table.hpp"
#include "ispnmf/result.hpp"
#include "models/resolve.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::analysis {

parallel::MemoryRequirement estimate_memory(const SweepOptions& options, const models::BlockShape& block,
                                            Index sample_count, int thread_count);

/// Fits each rank from several initializations, each with different held-out entries. For small data, groups
/// of processes run fits concurrently, each on a copy of the data. The state is registered with the observer
/// for the lifetime of this object. Every call is collective.
template <class T>
class RankSweep {
 public:
  RankSweep(const preprocess::PreprocessedData<T>& data, SweepOptions options, Observer& observer);

  void run_fits();

  SweepTable build_table() const;

  /// Returns the consensus W for `rank`, in descending order of contribution. It is empty until the fits of
  /// that rank are complete, and if all of them failed.
  Matrix<T> get_consensus_basis(Index rank) const;

  /// Returns the index of each local sample's largest coefficient under the consensus W for `rank`.
  std::vector<std::int32_t> get_clusters(Index rank) const;

  /// Returns the model with the consensus W for `rank` and the optimal H on all entries, and its relative
  /// error.
  std::pair<Factorization<T>, double> build_model(Index rank) const;

 private:
  Index find_row_index(Index rank) const {
    return std::ranges::find(options_.ranks, rank) - options_.ranks.begin();
  }
  Index get_fit_rank(Index fit_index) const { return options_.ranks[fit_index / options_.restart_count]; }
  Index count_completed_fits() const { return errors_.cols(); }
  Index count_completed_rows() const { return std::ssize(stability_); }

  /// Returns the columns of `errors_` for the completed fits of the rank in `row`.
  auto get_row_errors(Index row_index) const {
    return slice_columns(errors_, Range{0, count_completed_fits()}.get_subrange(
                                      std::min(row_index * options_.restart_count, count_completed_fits()),
                                      options_.restart_count));
  }
  Index count_successful_fits(Index row_index) const {
    return get_row_errors(row_index).array().isFinite().colwise().all().count();
  }

  /// Runs the next fits, one per process group. `x` and `weights`, which may be null, are the copy of the
  /// data in this process's group.
  void run_round(const matrix::DataMatrix<T>& x, const matrix::ColumnBlock<T>* weights, int group_index,
                 int group_count);
  HeldOutFit<T> try_fit(const matrix::DataMatrix<T>& x, const matrix::ColumnBlock<T>* weights,
                        Index fit_index, Observer& observer) const;

  /// Returns the fit to all entries that starts from the basis `w`. With `is_basis_fixed`, it solves only for
  /// H.
  Factorization<T> refit_basis(const Matrix<T>& w, bool is_basis_fixed) const;

  /// Computes the consensus of the fits of the next rank.
  void compute_next_consensus();

  const preprocess::PreprocessedData<T>& data_;
  SweepOptions options_;
  Observer& observer_;
  Matrix<double> errors_;          // one column per completed fit, ordered by rank
  Matrix<T> pending_bases_;        // the W of the successful fits whose consensus is pending
  std::vector<double> stability_;  // one value per completed rank
  Matrix<T> consensus_bases_;      // the concatenated consensus W of the completed ranks
  Matrix<std::int32_t> clusters_;  // rank count x local column count
  CheckpointScope checkpoint_scope_;
};

}  // namespace ispnmf::analysis
