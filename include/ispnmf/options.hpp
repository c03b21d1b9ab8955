#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ispnmf/attributes.hpp"

namespace ispnmf {

enum class Model {
  kIsp,   ///< structure-preserving NMF
  kNmf,   ///< plain NMF
  kSemi,  ///< semi-NMF: X and W may have negative entries
  kSvd,   ///< truncated singular value decomposition
  kPca,   ///< truncated SVD of the centred samples
};

enum class Preprocess { kNone, kLog1p, kTfidf };
enum class Normalize { kNone, kL2 };

enum class Init {
  kNndsvd,
  kRandom,
  kGiven,  ///< the initial factors are in FitExtras
};

/// Selects the entries that are missing, which the loss excludes.
enum class Missing {
  kNone,
  kNan,
  kAbsent,  ///< NaN entries, and the entries that a sparse matrix does not store
};

/// Selects the exact or the sampled sum over all pairs of samples.
enum class Pairs { kAuto, kExact, kSampled };

/// Selects the algorithm of the nearest-neighbour search.
enum class NeighbourSearch { kAuto, kExact, kApproximate };

/// Selects the algorithm that clusters the embedding.
enum class Clusterer {
  kAuto,  ///< k-means or linkage, whichever has the higher silhouette score
  kKmeans,
  kLinkage,    ///< average linkage of many small cells, for clusters of unequal size
  kNcut,       ///< normalized cuts of the neighbour graph
  kStrongest,  ///< assigns each sample to its largest coordinate; requires clusters == rank
};

/// The value of `clusters` that makes the fit estimate the cluster count.
inline constexpr std::int64_t kAutoClusters = -1;

// The values of beta for the named beta divergences.
inline constexpr double kFrobenius = 2;
inline constexpr double kKullbackLeibler = 1;
inline constexpr double kItakuraSaito = 0;

/// The options of `ispnmf fit`, under the same names. An empty optional takes a default that depends on the
/// model or the data; docs/options.md lists the defaults.
struct FitOptions {
  std::int64_t rank = 0;
  Model model = Model::kIsp;
  double loss = kFrobenius;  ///< the parameter beta of the beta divergence
  Missing missing = Missing::kNone;
  Preprocess preprocess = Preprocess::kNone;
  std::optional<Normalize> normalize;
  std::int64_t clusters = 0;  ///< 0 disables clustering
  std::optional<Clusterer> clusterer;

  // The options of the structure term.
  std::optional<double> lambda;
  std::optional<double> perplexity;
  Pairs pairs = Pairs::kAuto;
  NeighbourSearch neighbours = NeighbourSearch::kAuto;  ///< also applies to the graph penalty

  std::map<std::string, double> penalties;  ///< maps an option name, such as "l1-w", to its weight
  std::optional<std::int64_t> graph_neighbours;
  std::optional<double> sparseness_w;
  std::optional<double> sparseness_h;

  std::string solver;
  std::optional<double> step;  ///< the step size of the solver "gd"
  Init init = Init::kNndsvd;
  std::vector<std::int64_t> fix_w;  ///< the indices of the columns of FitExtras::w that remain fixed
  std::uint64_t seed = 0;
  std::int64_t max_iter = 500;
  std::optional<double> tol;  ///< the convergence threshold on the relative objective change per iteration

  /// The options of models, penalties and preprocessing steps that have no field, by option name.
  Attributes parameters;
};

}  // namespace ispnmf
