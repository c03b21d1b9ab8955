#pragma once

#include <functional>
#include <set>

#include "ispnmf/input_matrix.hpp"
#include "workflow/tasks/model_task.hpp"

namespace ispnmf::workflow {

struct QueryCounts {
  matrix::ColumnBlock<float> counts;  ///< of the model's features, with a column per query
  std::set<std::string> unknown_words;
};

/// Counts the terms of queries as those of the model's documents were counted.
using QueryTokenizer = std::function<QueryCounts(const std::vector<std::string>& queries)>;

/// Returns the counts of the model's features in each of process 0's `queries`, with the queries as sample
/// names. Without `tokenize_queries`, the words are looked up among the feature names. Warns of unknown
/// words, and throws InputError if no word is known. Collective.
InputMatrix count_query_terms(const parallel::Communicator& comm, const ModelMetadata& model,
                              const std::vector<std::string>& queries, const QueryTokenizer& tokenize_queries,
                              EventHandler& events);

}  // namespace ispnmf::workflow
