#pragma once

#include "models/factor_model.hpp"

namespace ispnmf::models {

/// The contribution of the model's features that are absent from new samples, imputed as W h.
template <class T>
struct ImputedFeatures {
  Matrix<T> products;     ///< their part of W'x; empty if all features are observed
  Vector<T> norm_ratios;  ///< the norm of each normalized sample with them, divided by its norm without them
};

template <class T>
bool has_unobserved_features(const TransformContext<T>& context) {
  return context.wt.cols() < context.model.w.rows();
}

/// Reads `context.h` only if there are unobserved features.
template <class T>
ImputedFeatures<T> impute_unobserved_features(const TransformContext<T>& context) {
  ImputedFeatures<T> imputed_features{{}, Vector<T>::Ones(context.data.x.get_local_samples().count)};
  if (!has_unobserved_features(context)) return imputed_features;
  Matrix<T> unobserved_wt = context.model.w.transpose();
  unobserved_wt(Eigen::indexing::all, context.observed_features).setZero();
  imputed_features.products =
      optimize::QuadraticSubproblem<T>{matrix::compute_gram<T>(unobserved_wt)}.apply_hessian(context.h);
  if (context.model.options.normalize == Normalize::kL2)
    imputed_features.norm_ratios =
        (1 + imputed_features.products.cwiseProduct(context.h).colwise().sum().array()).sqrt();
  return imputed_features;
}

}  // namespace ispnmf::models
