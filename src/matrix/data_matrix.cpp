#include "matrix/data_matrix.hpp"

#include "parallel/threads.hpp"

namespace ispnmf::matrix {
namespace {

struct EntrySums {
  Vector<double> feature_sums;
  double squared_norm = 0;
  Index nonzero_count = 0;

  void operator+=(const EntrySums& other) {
    feature_sums += other.feature_sums;
    squared_norm += other.squared_norm;
    nonzero_count += other.nonzero_count;
  }
};

template <class T>
EntrySums sum_entries(const ColumnBlock<T>& x, Range sample_range) {
  EntrySums sums{Vector<double>::Zero(x.feature_count)};
  for (Index j = sample_range.first; j < sample_range.end(); ++j) {
    double squared_norm = 0;
    Index nonzero_count = 0;
    double* feature_sums = sums.feature_sums.data();
    x.for_each_entry(j,
                     [feature_sums](Index feature_index, T value) { feature_sums[feature_index] += value; });
    const T* values = x.get_column_values(j).data();
#pragma omp simd reduction(+ : squared_norm, nonzero_count)
    for (Index e = 0; e < x.get_entry_count(j); ++e) {
      squared_norm += double{values[e]} * values[e];
      nonzero_count += values[e] != 0 ? 1 : 0;
    }
    sums.squared_norm += squared_norm;
    sums.nonzero_count += nonzero_count;
  }
  return sums;
}

}  // namespace

template <class T>
DataMatrix<T>::DataMatrix(const parallel::Communicator& comm, ColumnBlock<T> local_block)
    : DistributedMatrix<T>(comm, local_block.feature_count, local_block.get_column_count()),
      local_block_(std::move(local_block)) {
  EntrySums sums = parallel::run_parallel_reduce(
      local_block_.get_column_count(), local_block_.get_grain_size(),
      [&](Range sample_range) { return sum_entries(local_block_, sample_range); });
  feature_sums_ = comm.reduce_sum(std::move(sums.feature_sums));
  squared_norm_ = comm.reduce_sum(sums.squared_norm);
  nonzero_count_ = comm.reduce_sum(sums.nonzero_count);
}

template <class T>
backend::DataView<T> DataMatrix<T>::get_device_view() const {
  if (backend::get_active_device() == nullptr) return {local_block_.get_view()};
  if (uploaded_device_ != backend::get_active_device()) {
    row_index_ = backend::get_operations<T>().build_row_index(
        uploaded_block_.emplace(local_block_.get_view()).get_view());
    uploaded_device_ = backend::get_active_device();
  }
  return {uploaded_block_.value().get_view(), row_index_.get()};
}

template <class T>
Moments<T> DataMatrix<T>::reduce_moments(MirroredMatrix<T> cross_product,
                                         const std::vector<double>& gram) const {
  this->reduce_scatter_features(cross_product);
  return {std::move(cross_product), this->get_comm().reduce_sum(backend::make_square_matrix(gram))};
}

template <class T>
Moments<T> DataMatrix<T>::compute_moments(const MirroredMatrix<T>& h) const {
  MirroredMatrix<T> cross_product;
  const std::vector<double> gram = backend::get_operations<T>().accumulate_moments(
      get_device_view(), h.read_on_device(),
      cross_product.allocate_on_device(h.get_row_count(), this->get_feature_count()));
  return reduce_moments(std::move(cross_product), gram);
}

template <class T>
Moments<T> DataMatrix<T>::update_hals_and_compute_moments(const MirroredMatrix<T>& wt,
                                                          const backend::HalsStep<T>& step, View<T> h) const {
  MirroredMatrix<T> cross_product;
  const std::vector<double> gram = backend::get_operations<T>().update_hals_and_accumulate_moments(
      get_device_view(), wt.read_on_device(), step, h,
      cross_product.allocate_on_device(wt.get_row_count(), this->get_feature_count()));
  this->reduce_scatter_features(cross_product);
  return {std::move(cross_product), backend::make_square_matrix(gram)};
}

template <class T>
Moments<T> DataMatrix<T>::project_and_compute_moments(const MirroredMatrix<T>& wt, const Vector<T>& offset,
                                                      View<T> h) const {
  MirroredMatrix<T> cross_product;
  const std::vector<double> gram = backend::get_operations<T>().project_and_accumulate_moments(
      get_device_view(), wt.read_on_device(), backend::get_span(offset), h,
      cross_product.allocate_on_device(wt.get_row_count(), this->get_feature_count()));
  return reduce_moments(std::move(cross_product), gram);
}

template <class T>
MirroredMatrix<T> DataMatrix<T>::compute_projection(const MirroredMatrix<T>& wt) const {
  MirroredMatrix<T> projection;
  backend::get_operations<T>().multiply_data(
      wt.read_on_device(), get_device_view(),
      projection.allocate_on_device(wt.get_row_count(), local_block_.get_column_count()));
  return projection;
}

template <class T>
double DataMatrix<T>::compute_residual(const MirroredMatrix<T>& wt, const MirroredMatrix<T>& h) const {
  return this->get_comm().reduce_sum(backend::get_operations<T>().compute_residual(
      get_device_view(), wt.read_on_device(), h.read_on_device()));
}

template class DataMatrix<float>;
template class DataMatrix<double>;

}  // namespace ispnmf::matrix
