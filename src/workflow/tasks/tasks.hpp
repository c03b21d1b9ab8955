#pragma once

#include <memory>

#include "analysis/sweep.hpp"
#include "ispnmf/subspace.hpp"
#include "workflow/tasks/fit_extras.hpp"
#include "workflow/tasks/model_task.hpp"

/// The task of each command. A task that takes a `model` borrows it.
namespace ispnmf::workflow {

template <class T>
std::unique_ptr<Task<T>> make_fit_task(FitOptions options, FitInputs<T> inputs);

template <class T>
std::unique_ptr<Task<T>> make_rank_task(analysis::SweepOptions options, WeightsInput weights);

template <class T>
std::unique_ptr<Task<T>> make_subspace_task(SubspaceOptions options);

template <class T>
std::unique_ptr<Task<T>> make_transform_task(const Factorization<T>& model, ModelMetadata metadata,
                                             WeightsInput weights);

template <class T>
std::unique_ptr<Task<T>> make_classify_task(const Factorization<T>& model, ModelMetadata metadata,
                                            WeightsInput weights, Index neighbour_count);

/// The input holds one query per sample. `max_hit_count` is per query.
template <class T>
std::unique_ptr<Task<T>> make_search_task(const Factorization<T>& model, ModelMetadata metadata,
                                          Index max_hit_count);

}  // namespace ispnmf::workflow
