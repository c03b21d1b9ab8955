#pragma once

#include "cluster/normalized_cut.hpp"
#include "models/subspace/method_table.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::subspace {

/// Runs subspace clustering: represents each sample by the other samples, builds an affinity graph, and
/// partitions it by a normalized cut.
template <class T>
class Clustering {
 public:
  /// `options` must be resolved, and `data` preprocessed with `make_preprocessing_options`. Collective.
  Clustering(const preprocess::PreprocessedData<T>& data, const SubspaceOptions& options, Observer& observer);

  /// Runs all remaining phases. Collective and resumable.
  void run_clustering();

  /// Returns the current result. The clusters, the embedding and the scores are empty until the last phase.
  SubspaceClustering<T> build_result() const;

 private:
  void require_edges() const;

  const preprocess::PreprocessedData<T>& data_;
  SubspaceOptions options_;
  Observer& observer_;
  IterationState iterations_;
  MethodOutput<T> output_;
  cluster::CutResult<T> cut_;
  Vector<double> outlier_scores_;
};

}  // namespace ispnmf::subspace
