#include "models/subspace/clustering.hpp"

#include <map>
#include <set>

#include "models/subspace/options_for_tests.hpp"
#include "models/subspace/reference_admm.hpp"
#include "models/subspace/resolve.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

using reference::make_union_of_subspaces;

constexpr std::array kAllMethods{SubspaceMethod::kMfLdlrr, SubspaceMethod::kLrr, SubspaceMethod::kLrsc,
                                 SubspaceMethod::kSsc};

/// Calls `cluster_subspaces`, and gathers the clusters and scores of all samples.
template <class T = float>
SubspaceClustering<T> cluster_global_matrix(const Matrix<double>& global_x, const SubspaceOptions& options,
                                            bool is_sparse = false) {
  const Matrix<T> local_columns = slice_columns(global_x, get_local_range(global_x.cols())).cast<T>();
  SubspaceClustering<T> result =
      is_sparse ? cluster_subspaces(get_world().get_handle(),
                                    Eigen::SparseMatrix<T>(local_columns.sparseView()), options)
                : cluster_subspaces(get_world().get_handle(), local_columns, options);
  Matrix<double> clusters_and_scores(2, local_columns.cols());
  for (Index j = 0; j < local_columns.cols(); ++j)
    clusters_and_scores.col(j) << result.clusters[j], result.outlier_score[j];
  clusters_and_scores = gather_columns(clusters_and_scores);
  result.clusters.assign(clusters_and_scores.row(0).begin(), clusters_and_scores.row(0).end());
  result.outlier_score.assign(clusters_and_scores.row(1).begin(), clusters_and_scores.row(1).end());
  return result;
}

/// Expects that samples j and j + `period` share a cluster, and that there are `cluster_count` clusters.
void expect_periodic_clusters(const std::vector<std::int32_t>& clusters, std::size_t period,
                              std::size_t cluster_count) {
  std::size_t mismatch_count = 0;
  for (std::size_t j = period; j < clusters.size(); ++j)
    mismatch_count += clusters[j] != clusters[j % period] ? 1 : 0;
  EXPECT_EQ(mismatch_count, 0);
  EXPECT_EQ(std::set(clusters.begin(), clusters.end()).size(), cluster_count);
}

TEST(SubspaceClustering, RecoversNoiseFreeIndependentSubspaces) {
  const Matrix<double> global_x = make_union_of_subspaces(40, 160, 4, 5, 0);
  for (const SubspaceMethod method : kAllMethods) {
    const auto float_result = cluster_global_matrix<float>(global_x, make_subspace_options(4, method));
    expect_periodic_clusters(float_result.clusters, 4, 4);
    EXPECT_FALSE(float_result.disconnected);
    EXPECT_EQ(float_result.rank, method == SubspaceMethod::kSsc ? 0 : 20);
    expect_periodic_clusters(
        cluster_global_matrix<double>(global_x * 1e100, make_subspace_options(4, method), true).clusters, 4,
        4);
  }
}

TEST(SubspaceClustering, ApproximateSearchHasHighRecallAndCorrectClusters) {
  SubspaceOptions options = make_subspace_options(3);
  options.subspace_dim = 4;
  options.neighbours = NeighbourSearch::kApproximate;
  const auto result = cluster_global_matrix(make_union_of_subspaces(30, 3000, 3, 4, 0.05), options);
  expect_periodic_clusters(result.clusters, 3, 3);
  EXPECT_GT(result.neighbour_recall, 0.94);
  EXPECT_LT(result.neighbour_recall, 1);
}

TEST(SubspaceClustering, OutliersScoreHighestWithAndWithoutExcessRank) {
  Matrix<double> global_x = make_union_of_subspaces(60, 120, 3, 4, 0.02);
  for (const int j : {7, 50, 119}) global_x.col(j) = make_random_matrix(60, 1, j).array() - 0.5;
  const auto expect_outliers_first = [&](SubspaceOptions options) {
    options.normalize = Normalize::kL2;
    const std::vector<double> scores = cluster_global_matrix(global_x, options).outlier_score;
    const double min_outlier_score = std::min({scores[7], scores[50], scores[119]});
    EXPECT_EQ(std::ranges::count_if(scores, [&](double score) { return score >= min_outlier_score; }), 3);
  };
  for (const SubspaceMethod method : kAllMethods) expect_outliers_first(make_subspace_options(3, method));
  SubspaceOptions exact_rank_options = make_subspace_options(3);
  exact_rank_options.subspace_dim = 3;
  expect_outliers_first(exact_rank_options);
}

TEST(SubspaceClustering, ExcludesZeroSamplesAndAssignsDuplicatesToOneCluster) {
  Matrix<double> global_x = make_union_of_subspaces(30, 60, 3, 4, 0).replicate(1, 2);
  global_x.rightCols(3).setZero();
  for (const SubspaceMethod method :
       {SubspaceMethod::kMfLdlrr, SubspaceMethod::kLrr, SubspaceMethod::kLrsc}) {
    auto result = cluster_global_matrix(global_x, make_subspace_options(3, method));
    EXPECT_EQ(result.empty_samples, 3);
    EXPECT_EQ(result.outlier_score.back(), 0);
    EXPECT_EQ(std::erase(result.clusters, -1), 3);
    expect_periodic_clusters(result.clusters, 3, 3);
  }
  // The sparsest representation of a sample is its duplicate.
  EXPECT_TRUE(cluster_global_matrix(global_x, make_subspace_options(3, SubspaceMethod::kSsc)).disconnected);
}

TEST(SubspaceClustering, AcceptsExtremeClusterCountsAndIdenticalSamples) {
  for (const SubspaceMethod method : kAllMethods) {
    expect_periodic_clusters(
        cluster_global_matrix(make_union_of_subspaces(9, 30, 2, 2, 0.1), make_subspace_options(1, method))
            .clusters,
        1, 1);
    expect_periodic_clusters(
        cluster_global_matrix(make_union_of_subspaces(2, 5, 2, 2, 0), make_subspace_options(5, method))
            .clusters,
        5, 5);
    const auto identical_samples_result =
        cluster_global_matrix(Matrix<double>::Ones(4, 20), make_subspace_options(2, method));
    EXPECT_THAT(identical_samples_result.clusters, testing::Each(testing::AnyOf(0, 1)));
    EXPECT_TRUE(identical_samples_result.embedding.allFinite());
  }
}

TEST(SubspaceClustering, ReportsDisconnectedGraphWithoutSplittingSubspaces) {
  const auto result =
      cluster_global_matrix(make_union_of_subspaces(30, 200, 5, 3, 0), make_subspace_options(2));
  EXPECT_TRUE(result.disconnected);
  expect_periodic_clusters(result.clusters, 5, 2);
}

TEST(SubspaceClustering, RejectsInvalidInputOnAllProcesses) {
  const auto expect_input_error = [](const Matrix<double>& global_x, const SubspaceOptions& options,
                                     const char* expected_message) {
    EXPECT_THAT([&] { cluster_global_matrix(global_x, options); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(expected_message)));
  };
  Matrix<double> global_x = make_random_matrix(5, 8, 1);
  expect_input_error(global_x, make_subspace_options(0), "--clusters");
  expect_input_error(global_x, make_subspace_options(9), "only 8 samples");
  SubspaceOptions low_lambda_options = make_subspace_options(2, SubspaceMethod::kLrsc);
  low_lambda_options.lambda = 1e-6;
  expect_input_error(global_x, low_lambda_options, "higher --lambda");
  expect_input_error(Matrix<double>::Identity(8, 8), make_subspace_options(2), "mutually orthogonal");
  expect_input_error(Matrix<double>::Ones(1, 10001), make_subspace_options(2, SubspaceMethod::kSsc),
                     "at most 10000");
  global_x.rightCols(6).setZero();
  expect_input_error(global_x, make_subspace_options(3), "only 2 samples are not all zero");
  global_x.col(1).setZero();
  expect_input_error(global_x, make_subspace_options(1), "at least 2 samples");
  global_x(0, 7) = NAN;
  expect_input_error(global_x, make_subspace_options(1), "not finite");
}

/// An observer that stops the run at every step, and stores the checkpoint variables in memory for the next
/// run.
class StoppingObserver final : public Observer {
 public:
  struct StopException {};

  bool restore_variable(const CheckpointVariable& variable) override {
    const auto saved_entry = saved_variables_.extract(variable.name);
    if (saved_entry.empty()) return false;
    const auto& [array, bytes] = saved_entry.mapped();
    std::ranges::copy(bytes, static_cast<char*>(variable.resize_array(array.row_count, array.column_count)));
    return true;
  }

  void report_step(const Progress& /*progress*/) override {
    saved_variables_.clear();
    for (const auto& [name, array] : collect_state(*this, CheckpointScope::Kind::kMutable)) {
      const char* first_byte = static_cast<const char*>(array.data);
      saved_variables_[name] = {
          array,
          {first_byte, first_byte + array.row_count * array.column_count * get_value_size(array.data_type)}};
    }
    throw StopException();
  }

 private:
  std::map<std::string, std::pair<NumericArray, std::vector<char>>> saved_variables_;
};

TEST(SubspaceClustering, RestartAtEveryStepIsBitwiseIdentical) {
  const Matrix<double> global_x = make_union_of_subspaces(50, 90, 2, 3, 0.2);
  for (const SubspaceMethod method : kAllMethods) {
    SubspaceOptions options = make_subspace_options(2, method);
    options.max_iter = 8;
    if (method == SubspaceMethod::kMfLdlrr) options.neighbours = NeighbourSearch::kApproximate;
    options = subspace::resolve_options(options, global_x.rows(), global_x.cols());
    const auto data =
        preprocess::preprocess_samples(get_world(), extract_local_columns<float>(global_x, false),
                                       subspace::make_preprocessing_options(options));
    int restart_count = 0;
    const auto run_to_completion = [&](Observer&& observer) {
      for (;; ++restart_count) {
        try {
          subspace::Clustering<float> clustering(data, options, observer);
          clustering.run_clustering();
          return clustering.build_result();
        } catch (const StoppingObserver::StopException&) {
          continue;
        }
      }
    };
    const auto uninterrupted_result = run_to_completion(Observer());
    const auto resumed_result = run_to_completion(StoppingObserver());
    EXPECT_GT(restart_count, 20);
    EXPECT_EQ(resumed_result.history.objective, uninterrupted_result.history.objective);
    EXPECT_EQ(resumed_result.clusters, uninterrupted_result.clusters);
    EXPECT_EQ(resumed_result.outlier_score, uninterrupted_result.outlier_score);
    EXPECT_TRUE(resumed_result.embedding == uninterrupted_result.embedding);
  }
}

}  // namespace
}  // namespace ispnmf::test
