#pragma once

#include "ispnmf/compiled.hpp"
#include "ispnmf/eigen_input.hpp"
#include "ispnmf/error.hpp"
#include "ispnmf/execution.hpp"
#include "ispnmf/options.hpp"
#include "ispnmf/result.hpp"

namespace ispnmf {

enum class SubspaceMethod {
  kMfLdlrr,  ///< three-factor low-rank representation with a log-determinant rank surrogate
  kLrr,      ///< low-rank representation with the nuclear norm
  kLrsc,     ///< low-rank subspace clustering, in closed form
  kSsc,      ///< sparse subspace clustering, which stores n x n matrices
};

/// The options of `ispnmf subspace`, under the same names. An empty optional takes a default that depends on
/// the method or the data; docs/subspace.md lists the defaults.
struct SubspaceOptions {
  std::int64_t clusters = 0;
  SubspaceMethod method = SubspaceMethod::kMfLdlrr;
  Preprocess preprocess = Preprocess::kNone;
  Normalize normalize = Normalize::kNone;  ///< kL2 makes the result independent of the sample norms
  std::optional<double> lambda;            ///< the weight of the error term

  // The options of the low-rank methods.
  std::optional<std::int64_t> subspace_dim;
  std::optional<std::int64_t> row_space;  ///< the number of leading singular vectors in the dictionary
  std::optional<std::int64_t> graph_neighbours;
  NeighbourSearch neighbours = NeighbourSearch::kAuto;

  std::uint64_t seed = 0;
  std::optional<std::int64_t> max_iter;
  std::optional<double> tol;  ///< the convergence threshold on the relative constraint residual

  /// The options of preprocessing steps that have no field, by option name.
  Attributes parameters;
};

/// Holds one value per iteration.
struct SubspaceHistory {
  std::vector<double> objective;
  std::vector<double> relative_error;  ///< |X - X Z| / |X|
  std::vector<double> residual;        ///< the relative constraint residual, which is compared with `tol`
  std::vector<double> seconds;         ///< the cumulative iteration time
};

/// The part of a result that is the same on every process, except for the times.
struct SubspaceSummary {
  SubspaceOptions options;                ///< with every default and `auto` resolved
  std::optional<StopReason> stop_reason;  ///< empty only while the iterations run
  SubspaceHistory history;
  std::int64_t rank = 0;        ///< the rank of Z, for the low-rank methods
  double neighbour_recall = 1;  ///< estimated on a subsample if the search is approximate
  double eigengap = 0;        ///< the gap after K eigenvalues of the affinity; larger means better separation
  bool disconnected = false;  ///< true if the affinity graph has more than K connected components
  std::int64_t empty_samples = 0;
};

/// The result of subspace clustering. Each process holds the values of its local samples.
template <class T>
struct SubspaceClustering : SubspaceSummary {
  std::vector<std::int32_t> clusters;  ///< numbered from 0 by descending size; -1 for an all-zero sample
  std::vector<double> outlier_score;   ///< higher for a sample that the other samples represent poorly
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> embedding;  ///< K x local samples: the input of k-means
};

namespace compiled {

template <class T>
LibraryOwned<SubspaceClustering<T>> cluster_subspaces(ProcessGroup group, const InputMatrix& input,
                                                      const SubspaceOptions& options,
                                                      const ExecutionOptions& execution);

}  // namespace compiled

/// Clusters samples that lie near the same low-dimensional subspace. The entries may be negative. The
/// requirements on columns and threads, and the errors, are those of `fit`. Collective.
template <class M>
SubspaceClustering<typename M::Scalar> cluster_subspaces(ProcessGroup group, const M& local_columns,
                                                         const SubspaceOptions& options,
                                                         const ExecutionOptions& execution = {}) {
  return *compiled::cluster_subspaces<typename M::Scalar>(group, make_input_matrix(local_columns), options,
                                                          execution);
}

}  // namespace ispnmf
