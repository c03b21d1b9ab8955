#include "models/build_result.hpp"

#include <algorithm>
#include <numeric>

#include "ispnmf/error.hpp"
#include "models/model_table.hpp"

namespace ispnmf::models {

template <class T>
ResultBuilder<T>::ResultBuilder(const preprocess::PreprocessedData<T>& data,
                                const optimize::Factors<T>& factors, const FitOptions& options,
                                const Matrix<T>& given_w)
    : data_(data),
      wt_(factors.wt.read_on_host()),
      h_(factors.h.read_on_host()),
      fixed_columns_(options.fix_w),
      given_w_(given_w),
      has_scaled_embedding_(find_model(options.model).traits.has_scaled_embedding),
      component_order_(wt_.rows()) {
  const parallel::Communicator& comm = data.x.get_comm();
  const double max_sample_scale =
      comm.reduce_max(data.sample_scales.size() > 0 ? data.sample_scales.maxCoeff() : 0);
  Matrix<double> squared_norms = Matrix<double>::Zero(wt_.rows(), 2);
  for (Index feature_index = data.x.get_local_features().first;
       feature_index < data.x.get_local_features().end(); ++feature_index) {
    squared_norms.col(0) += wt_.col(feature_index).template cast<double>().cwiseAbs2();
  }
  for (Index j = 0; j < h_.cols(); ++j) {
    squared_norms.col(1) +=
        (data.sample_scales[j] / max_sample_scale * h_.col(j).template cast<double>()).cwiseAbs2();
  }
  squared_norms = comm.reduce_sum(std::move(squared_norms));

  const Vector<double> contributions = squared_norms.rowwise().prod();
  std::iota(component_order_.begin(), component_order_.end(), 0);
  std::vector<Index> free_indices = component_order_;
  std::erase_if(free_indices, [&](Index k) { return std::ranges::contains(fixed_columns_, k); });
  std::vector<Index> sorted_indices = free_indices;
  std::ranges::stable_sort(sorted_indices,
                           [&](Index a, Index b) { return contributions[a] > contributions[b]; });
  for (std::size_t position = 0; position < free_indices.size(); ++position)
    component_order_[free_indices[position]] = sorted_indices[position];

  Vector<double> basis_norms = (contributions.array() > 0).select(squared_norms.col(0).cwiseSqrt(), 0);
  for (const Index k : fixed_columns_)
    basis_norms[k] = squared_norms(k, 0) > 0
                         ? std::sqrt(squared_norms(k, 0)) / given_w.col(k).template cast<double>().norm()
                         : 0;

  basis_norms_ = basis_norms(component_order_);
}

template <class T>
Matrix<T> ResultBuilder<T>::compute_coordinates() const {
  if (has_scaled_embedding_) return h_(component_order_, Eigen::indexing::all);
  return basis_norms_.cast<T>().asDiagonal() * h_(component_order_, Eigen::indexing::all);
}

template <class T>
void ResultBuilder<T>::fill_result(Factorization<T>& result) const {
  const Index rank = basis_norms_.size();
  const Vector<T> inverse_norms =
      (basis_norms_.array() > 0).select(basis_norms_.cwiseInverse(), 0).template cast<T>();
  result.w.resize(wt_.cols(), rank);
  kernels::get_active_kernels<T>().copy_matrix(
      Matrix<T>(inverse_norms.asDiagonal() * wt_(component_order_, Eigen::indexing::all)),
      kernels::View<T>(result.w).get_transpose());
  for (const Index k : fixed_columns_) result.w.col(k) = given_w_.col(k);
  result.dead_components = (basis_norms_.array() == 0).count();
  result.scales =
      has_scaled_embedding_ ? (basis_norms_ * data_.data_unit).eval() : Vector<double>::Ones(rank).eval();

  result.h.setZero(rank, data_.count_local_inputs());
  result.embedding.setZero(rank, data_.count_local_inputs());
  for (Index j = 0; j < h_.cols(); ++j) {
    for (Index k = 0; k < rank; ++k) {
      const double value = h_(component_order_[k], j);
      result.h(k, data_.retained_indices[j]) =
          static_cast<T>(value * basis_norms_[k] * data_.sample_scales[j]);
      result.embedding(k, data_.retained_indices[j]) =
          static_cast<T>(has_scaled_embedding_ ? value : value * basis_norms_[k] * data_.data_unit);
    }
  }
  if (data_.x.get_comm().reduce_any(!result.h.allFinite())) {
    throw Error("H overflows in the units of the input; use --precision double, or scale the input down");
  }
}

template class ResultBuilder<float>;
template class ResultBuilder<double>;

}  // namespace ispnmf::models
