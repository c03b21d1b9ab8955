#include "models/fit.hpp"

#include <format>

#include <utility>

#include "ispnmf/error.hpp"
#include "models/build_result.hpp"
#include "models/model_table.hpp"
#include "models/step_parameters.hpp"
#include "models/validation.hpp"

namespace ispnmf::models {
namespace {

/// Returns T = sum_j |x_j - mean|^2, which makes the objective independent of scale and size. The lower bound
/// handles identical samples.
template <class T>
double compute_total_scatter(const preprocess::PreprocessedData<T>& data) {
  const double squared_norm = data.x.get_squared_norm();
  const double mean_contribution =
      data.x.get_feature_sums().squaredNorm() / static_cast<double>(data.count_unfiltered_samples());
  return std::max(squared_norm - mean_contribution, 1e-6 * squared_norm);
}

}  // namespace

template <class T>
Fit<T>::Fit(const preprocess::PreprocessedData<T>& data, const FitOptions& options,
            const FitExtras<T>& extras, Observer& observer)
    : data_(data),
      options_(options),
      observer_(observer),
      problem_{data.x, options_, compute_total_scatter(data), data.count_unfiltered_samples(),
               data.weights ? &*data.weights : nullptr},
      stopping_rule_{options.max_iter, options.tol.value()},
      checkpoint_scope_(observer, "fit") {
  if (options.clusters > data.x.get_sample_count()) {
    throw OptionError("clusters", std::format("is {}, but only {} samples are not all zero", options.clusters,
                                              data.x.get_sample_count()));
  }
  validate_input_layout(options, data.x.get_local_block().is_sparse);
  problem_.has_signed_basis = find_model(options.model).traits.has_signed_basis;
  data.x.get_comm().run_and_propagate_errors([&] { load_extras(extras); });
  factors_.register_checkpoint_variables(checkpoint_scope_);
  optimize::register_checkpoint_variables(checkpoint_scope_, history_);
  if (has_graph(options)) {
    neighbour_graph_ = std::make_unique<NeighbourGraph<T>>(data.x, options_, observer, data.batches);
    problem_.graph = &neighbour_graph_->get_edges();
  }
  model_ = find_model(options.model).get_functions<T>().create_model({data_, problem_, factors_, observer_});
  model_->configure_stopping(stopping_rule_);
}

template <class T>
void Fit<T>::load_extras(const FitExtras<T>& extras) {
  if (needs_labels(options_)) {
    if (std::ssize(extras.classes) != data_.count_local_inputs())
      throw InputError(std::format("--fisher requires --labels: the local label count is {}, expected {}",
                                   extras.classes.size(), data_.count_local_inputs()));
    for (const Index j : data_.retained_indices) classes_.push_back(extras.classes[j]);
    problem_.classes = classes_;
  }
  if (options_.init != Init::kGiven) return;

  const std::vector<Index>& selected_features = data_.selection.input_features;
  const bool has_input_rows = !selected_features.empty() && extras.w.rows() > selected_features.back();
  given_w_ = has_input_rows ? Matrix<T>(extras.w(selected_features, Eigen::indexing::all)) : extras.w;
  const Matrix<T>& w = given_w_;
  const Index min_column_count = options_.fix_w.empty() ? 1 : 1 + std::ranges::max(options_.fix_w);
  if (w.rows() != data_.x.get_feature_count() || w.cols() < min_column_count || w.cols() > options_.rank) {
    throw OptionError("init",
                      std::format("has a W of shape {} x {}, expected {} rows and {} to {} columns", w.rows(),
                                  w.cols(), data_.x.get_feature_count(), min_column_count, options_.rank));
  }
  const bool has_h = extras.h.rows() > 0;
  if (has_h && (extras.h.rows() != w.cols() || extras.h.cols() != data_.count_local_inputs())) {
    throw OptionError(
        "init",
        std::format("has an H of shape {} x {}, expected {} x {} (component count of W x local sample count)",
                    extras.h.rows(), extras.h.cols(), w.cols(), data_.count_local_inputs()));
  }
  if (!w.allFinite() || !extras.h.allFinite() || (extras.h.array() < 0).any() ||
      (!problem_.has_signed_basis && (w.array() < 0).any())) {
    throw OptionError("init", "has an invalid entry in W or H; the factors must be finite and non-negative");
  }
  // Move the column norms of W into H first, because extreme scales in either factor could overflow.
  const Vector<double> basis_norms = w.template cast<double>().colwise().stableNorm().cwiseMax(1e-300);
  given_factors_.wt =
      (basis_norms.cwiseInverse().asDiagonal() * w.transpose().template cast<double>()).template cast<T>();
  if (!has_h || w.cols() < options_.rank) return;
  given_factors_.h = (basis_norms.asDiagonal() *
                      extras.h(Eigen::indexing::all, data_.retained_indices).template cast<double>() *
                      data_.sample_scales.cwiseInverse().asDiagonal())
                         .template cast<T>();
}

template <class T>
void Fit<T>::run_fit() {
  if (!stopping_rule_.get_stop_reason(history_)) {
    run_iterations();
  } else if (options_.penalties.contains("graph")) {
    neighbour_graph_->build_edges();  // `add_model_arrays` evaluates the penalty
  }
  if (options_.clusters != 0) {
    observer_.start_phase("clusters");
    clustering_ = cluster::find_clusters(
        data_.x.get_comm(), ResultBuilder<T>(data_, factors_, options_, given_w_).compute_coordinates(),
        options_.clusters, options_.clusterer.value(), options_.seed, observer_,
        get_attribute<double>(options_.parameters, "resolution"));
  }
  is_finished_ = true;
}

template <class T>
void Fit<T>::run_iterations() {
  if (neighbour_graph_) neighbour_graph_->build_edges();
  if (factors_.wt.get_value_count() == 0) model_->set_initial_factors(std::exchange(given_factors_, {}));
  observer_.start_phase("iterations");
  optimize::minimize_objective(*model_, stopping_rule_, history_, observer_);
}

template <class T>
Factorization<T> Fit<T>::build_result() const {
  Factorization<T> result;
  result.options = options_;
  result.stop_reason = stopping_rule_.get_stop_reason(history_);
  result.history = history_;
  result.neighbour_recall = neighbour_graph_ ? neighbour_graph_->get_recall() : 1;
  result.empty_samples = data_.count_empty_samples();
  result.empty_features = data_.empty_feature_count;
  store_step_parameters(data_.step_parameters, result);
  if (neighbour_graph_ && !data_.batches.names.empty())
    result.model_data.attributes["/"]["unaligned_batches"] = neighbour_graph_->get_unaligned_batch_count();
  if (history_.objective.empty()) return result;

  const ResultBuilder<T> result_builder(data_, factors_, options_, given_w_);
  result_builder.fill_result(result);
  if (is_finished_ && options_.clusters != 0) {
    result.clusters = data_.expand_to_input_samples(clustering_.clusters);
    result.centres = clustering_.centres * static_cast<T>(result_builder.get_embedding_unit());
    result.clustered_by = clustering_.method;
  }
  model_->add_model_arrays(result, is_finished_);
  return result;
}

template class Fit<float>;
template class Fit<double>;

}  // namespace ispnmf::models
