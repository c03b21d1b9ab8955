#pragma once

#include "ispnmf/result.hpp"
#include "preprocess/pipeline.hpp"

namespace ispnmf::analysis {

/// Holds one column of documents per local query, in descending order of cosine.
struct SearchHits {
  Matrix<Index> documents;
  Matrix<double> cosines;
};

/// Latent semantic indexing: returns the `hit_count` samples of `model` whose reconstructions have the
/// highest cosine with each query. The search is exact and costs 2 r flops per query and document.
/// Collective.
template <class T>
SearchHits retrieve_documents(const Factorization<T>& model, const matrix::DataMatrix<T>& queries,
                              Index hit_count);

}  // namespace ispnmf::analysis
