#include "analysis/sweep.hpp"

#include <format>

#include <utility>

#include "analysis/consensus.hpp"
#include "analysis/project.hpp"
#include "cluster/clusterers.hpp"
#include "core/grouping.hpp"
#include "core/random.hpp"
#include "matrix/repartition.hpp"
#include "models/fit.hpp"
#include "models/nmf/coefficients.hpp"
#include "models/step_parameters.hpp"

namespace ispnmf::analysis {
namespace {

/// With fewer stored entries per process than this, concurrent fits are faster than one distributed fit.
constexpr Index kEntriesPerProcess = Index{1} << 22;

constexpr Index kRefinementIterationCount = 10;

template <class T>
void append_columns(Matrix<T>& destination, const Matrix<T>& new_columns) {
  destination.conservativeResize(Eigen::NoChange, destination.cols() + new_columns.cols());
  destination.rightCols(new_columns.cols()) = new_columns;
}

/// Returns the range of MPI ranks in `comm` that form one process group.
Range get_group_ranks(const parallel::Communicator& comm, int group_index, int group_count) {
  return Range{0, comm.get_size()}.get_partition(group_index, group_count);
}

/// Gives every process group a copy of the columns of `block`, which is partitioned like `x`, and returns the
/// local block of an even partition. Collective.
template <class T>
matrix::ColumnBlock<T> copy_to_process_groups(const matrix::DataMatrix<T>& x,
                                              const matrix::ColumnBlock<T>& block, int local_group_index,
                                              int group_count) {
  matrix::ColumnBlock<T> local_block;
  for (int group_index = 0; group_index < group_count; ++group_index) {
    const Range member_ranks = get_group_ranks(x.get_comm(), group_index, group_count);
    std::vector<Index> sample_counts(x.get_comm().get_size());
    for (Index member_index = 0; member_index < member_ranks.count; ++member_index)
      sample_counts[member_ranks.first + member_index] =
          Range{0, x.get_sample_count()}.get_partition(member_index, member_ranks.count).count;
    matrix::ColumnBlock<T> received_block =
        matrix::repartition_columns(x.get_comm(), block, parallel::Partition(sample_counts));
    if (group_index == local_group_index) local_block = std::move(received_block);
  }
  return local_block;
}

}  // namespace

parallel::MemoryRequirement estimate_memory(const SweepOptions& options, const models::BlockShape& block,
                                            Index sample_count, int thread_count) {
  models::BlockShape doubled_block = block;
  doubled_block.stored_entry_count *= 2;
  parallel::MemoryRequirement estimate = models::estimate_memory(options.fit, doubled_block, thread_count);
  Index basis_column_count = 3 * options.restart_count * options.fit.rank;
  for (const Index rank : options.ranks)
    basis_column_count += rank <= std::min(block.feature_count, sample_count) ? 3 * rank : 0;
  const Index component_count = options.restart_count * options.fit.rank;
  estimate.partitioned_bytes += static_cast<double>(8 * std::ssize(options.ranks) * block.local_sample_count);
  estimate.replicated_bytes +=
      static_cast<double>(basis_column_count * block.feature_count * block.bytes_per_value +
                          24 * component_count * component_count);
  return estimate;
}

template <class T>
RankSweep<T>::RankSweep(const preprocess::PreprocessedData<T>& data, SweepOptions options, Observer& observer)
    : data_(data),
      options_(std::move(options)),
      observer_(observer),
      errors_(2, 0),
      pending_bases_(data.x.get_feature_count(), 0),
      consensus_bases_(data.x.get_feature_count(), 0),
      clusters_(Matrix<std::int32_t>::Zero(std::ssize(options_.ranks), data.x.get_local_samples().count)),
      checkpoint_scope_(observer, "sweep") {
  if (std::min(data.x.get_feature_count(), data.x.get_sample_count()) < 2)
    throw InputError(
        std::format("rank selection requires at least two features and two samples that are not all zero, "
                    "got {} features and {} samples",
                    data.x.get_feature_count(), data.x.get_sample_count()));
  checkpoint_scope_.register_replicated("errors", errors_)
      .register_replicated("pending", pending_bases_)
      .register_replicated("stability", stability_);
  checkpoint_scope_.register_replicated("bases", consensus_bases_)
      .register_partitioned("clusters", clusters_);
}

template <class T>
void RankSweep<T>::run_fits() {
  const parallel::Communicator& comm = data_.x.get_comm();
  const Index fit_count = std::ssize(options_.ranks) * options_.restart_count;
  const Index group_size =
      ceil_div(comm.reduce_sum(std::ssize(data_.x.get_local_block().values)), kEntriesPerProcess);
  const auto group_count = static_cast<int>(std::clamp<Index>(comm.get_size() / group_size, 1, fit_count));
  int group_index = 0;
  while (get_group_ranks(comm, group_index, group_count).end() <= comm.get_rank()) ++group_index;
  const parallel::Communicator group_comm = comm.split_by_group(group_index);
  std::optional<matrix::DataMatrix<T>> group_matrix;
  std::optional<matrix::ColumnBlock<T>> group_weights;
  const matrix::ColumnBlock<T>* weights = data_.weights ? &data_.weights.value() : nullptr;
  if (group_count > 1) {
    group_matrix.emplace(
        group_comm, copy_to_process_groups(data_.x, data_.x.get_local_block(), group_index, group_count));
    if (weights != nullptr)
      weights = &group_weights.emplace(copy_to_process_groups(data_.x, *weights, group_index, group_count));
  }

  for (Index reported_rank = 0; count_completed_fits() < fit_count;) {
    if (std::exchange(reported_rank, get_fit_rank(count_completed_fits())) !=
        get_fit_rank(count_completed_fits()))
      observer_.start_phase(std::format("rank {}", reported_rank));
    run_round(group_matrix ? *group_matrix : data_.x, weights, group_index,
              static_cast<int>(std::min<Index>(group_count, fit_count - count_completed_fits())));
    while (count_completed_fits() >= (count_completed_rows() + 1) * options_.restart_count)
      compute_next_consensus();
    observer_.report_step({count_completed_fits(), fit_count});
  }
  if (!build_table().recommend_rank())
    throw Error("every fit of the rank selection failed; try --precision double");
}

template <class T>
HeldOutFit<T> RankSweep<T>::try_fit(const matrix::DataMatrix<T>& x, const matrix::ColumnBlock<T>* weights,
                                    Index fit_index, Observer& observer) const {
  FitOptions options = options_.fit;
  options.rank = get_fit_rank(fit_index);
  // Restart i holds out the same entries at every rank, so the errors of different ranks are paired.
  options.seed = Random(options.seed, RandomStreamId::kHeldOut).draw_bits(fit_index % options_.restart_count);
  HeldOutFit<T> failed_fit{{}, {}, std::nan(""), std::nan("")};
  if (options.rank > options_.fit.rank) return failed_fit;
  try {
    if (weights != nullptr || options.missing != Missing::kNone)
      return fit_with_held_out_weights(x, weights, options, observer);
    return fit_with_held_out_entries(x, options, observer);
  } catch (const Error&) {
    return failed_fit;
  }
}

template <class T>
void RankSweep<T>::run_round(const matrix::DataMatrix<T>& x, const matrix::ColumnBlock<T>* weights,
                             int group_index, int group_count) {
  const parallel::Communicator& comm = data_.x.get_comm();
  const Index first_fit_index = count_completed_fits();
  // Only a fit that is distributed over all processes runs long enough to need checkpoints.
  Observer null_observer;
  HeldOutFit<T> local_fit;
  if (group_index < group_count)
    local_fit =
        try_fit(x, weights, first_fit_index + group_index, &x == &data_.x ? observer_ : null_observer);

  for (int source_group_index = 0; source_group_index < group_count; ++source_group_index) {
    const bool is_sender = source_group_index == group_index && x.get_comm().is_root();
    append_columns(errors_, comm.reduce_sum(Matrix<double>(
                                is_sender ? Eigen::Vector2d(local_fit.heldout_error, local_fit.training_error)
                                          : Eigen::Vector2d::Zero())));
    if (!errors_.col(first_fit_index + source_group_index).allFinite()) continue;
    Matrix<T> w = Matrix<T>::Zero(x.get_feature_count(), get_fit_rank(first_fit_index + source_group_index));
    if (is_sender) w = local_fit.wt.transpose();
    append_columns(pending_bases_, comm.reduce_sum(std::move(w)));
  }
}

template <class T>
Factorization<T> RankSweep<T>::refit_basis(const Matrix<T>& w, bool is_basis_fixed) const {
  FitOptions options = options_.fit;
  options.rank = w.cols();
  options.init = Init::kGiven;
  if (is_basis_fixed) {
    options.fix_w = make_indices(w.cols());
  } else if (!data_.weights && options.missing == Missing::kNone) {
    // With weights, the initial H is only approximate, so the fit runs to convergence.
    options.max_iter = kRefinementIterationCount;
  }
  Observer null_observer;
  models::Fit<T> fit(data_, options, {w, {}, {}, {}}, null_observer);
  fit.run_fit();
  return fit.build_result();
}

template <class T>
void RankSweep<T>::compute_next_consensus() {
  const parallel::Communicator& comm = data_.x.get_comm();
  const Index row_index = count_completed_rows();
  const Index rank = options_.ranks[row_index];
  const Index component_count = rank * count_successful_fits(row_index);
  stability_.push_back(std::nan(""));
  if (component_count == 0) return;

  Consensus<T> consensus{Matrix<T>::Zero(pending_bases_.rows(), rank), 0};
  comm.run_on_root([&] { consensus = compute_consensus<T>(pending_bases_.leftCols(component_count), rank); });
  pending_bases_ = pending_bases_.rightCols(pending_bases_.cols() - component_count).eval();
  stability_.back() = comm.reduce_sum(consensus.stability);
  // Every fit excluded some entries, so refine the consensus on all entries. That also sorts the components.
  const Matrix<T> w = refit_basis(comm.reduce_sum(std::move(consensus.w)), /*is_basis_fixed=*/false).w;
  append_columns(consensus_bases_, w);
  Observer null_observer;
  const Matrix<T> h =
      options_.is_weighted
          ? Matrix<T>(refit_basis(w, /*is_basis_fixed=*/true)
                          .embedding(Eigen::indexing::all, data_.retained_indices))
          : models::solve_coefficients<T>(data_, w.transpose(), options_.fit, {}, null_observer);
  clusters_.row(row_index) = Eigen::RowVectorXi::Map(cluster::find_strongest_components(h).data(), h.cols());
}

template <class T>
SweepTable RankSweep<T>::build_table() const {
  SweepTable sweep_table;
  for (Index row_index = 0; row_index < std::ssize(options_.ranks); ++row_index) {
    sweep_table.add_row(options_.ranks[row_index], get_row_errors(row_index),
                        row_index < count_completed_rows() ? stability_[row_index] : std::nan(""));
  }
  return sweep_table;
}

template <class T>
Matrix<T> RankSweep<T>::get_consensus_basis(Index rank) const {
  if (find_row_index(rank) >= count_completed_rows() || count_successful_fits(find_row_index(rank)) == 0)
    return {};
  Index first_column_index = 0;
  for (Index row_index = 0; row_index < find_row_index(rank); ++row_index)
    first_column_index += count_successful_fits(row_index) > 0 ? options_.ranks[row_index] : 0;
  return slice_columns(consensus_bases_, {first_column_index, rank});
}

template <class T>
std::vector<std::int32_t> RankSweep<T>::get_clusters(Index rank) const {
  const auto row_index = clusters_.row(find_row_index(rank));
  return data_.expand_to_input_samples({row_index.begin(), row_index.end()});
}

template <class T>
std::pair<Factorization<T>, double> RankSweep<T>::build_model(Index rank) const {
  Factorization<T> factorization;
  factorization.options = options_.fit;
  factorization.options.rank = rank;
  factorization.w = get_consensus_basis(rank);
  factorization.scales.setOnes(rank);
  models::store_step_parameters(data_.step_parameters, factorization);
  factorization.empty_samples = data_.count_empty_samples();
  factorization.empty_features = data_.empty_feature_count;
  Observer null_observer;
  Projection<T> projection;
  if (options_.is_weighted) {
    Factorization<T> refit = refit_basis(factorization.w, /*is_basis_fixed=*/true);
    projection = {std::move(refit.h), std::move(refit.embedding), {}, refit.history.relative_error.back()};
  } else {
    projection = project_samples(factorization, data_, make_indices(factorization.w.rows()), null_observer);
  }
  factorization.h = std::move(projection.h);
  factorization.embedding = std::move(projection.embedding);
  factorization.clusters = get_clusters(rank);
  factorization.clustered_by = Clusterer::kStrongest;
  return {std::move(factorization), projection.relative_error};
}

template class RankSweep<float>;
template class RankSweep<double>;

}  // namespace ispnmf::analysis
