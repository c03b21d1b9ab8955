#include "matrix/svd.hpp"

#include <cmath>
#include <limits>

#include "core/random.hpp"
#include "parallel/threads.hpp"

namespace ispnmf::matrix {

EigenDecomposition compute_eigendecomposition(const parallel::Communicator& comm,
                                              const Matrix<double>& symmetric_matrix) {
  const Index dimension = symmetric_matrix.rows();
  Matrix<double> packed_result = Matrix<double>::Zero(dimension, dimension + 1);
  if (comm.is_root()) {
    const EigenDecomposition decomposition = compute_local_eigendecomposition(symmetric_matrix);
    packed_result << decomposition.eigenvectors, decomposition.eigenvalues;
  }
  packed_result = comm.reduce_sum(std::move(packed_result));
  return {packed_result.col(dimension), packed_result.leftCols(dimension)};
}

template <class T>
Matrix<T> orthonormalize_rows(const parallel::Communicator& comm, const Matrix<T>& local_columns) {
  const Matrix<double>& double_columns = local_columns.template cast<double>();
  EigenDecomposition decomposition =
      compute_eigendecomposition(comm, comm.reduce_sum(compute_gram<double>(double_columns)));
  for (Index k = 0; k < local_columns.rows(); ++k) {
    const double eigenvalue = decomposition.eigenvalues[k];
    decomposition.eigenvectors.row(k) *=
        eigenvalue > 1e-14 * decomposition.eigenvalues[0] ? 1 / std::sqrt(eigenvalue) : 0;
  }
  return compute_product<double>(decomposition.eigenvectors, double_columns).template cast<T>();
}

template <class T>
Matrix<T> orthonormalize_and_gather_rows(const DistributedMatrix<T>& x, const Matrix<T>& local_columns) {
  Matrix<T> basis(local_columns.rows(), x.get_feature_count());
  slice_columns(basis, x.get_local_features()) = orthonormalize_rows(x.get_comm(), local_columns);
  x.get_comm().all_gather_columns(basis, x.get_feature_partition());
  return basis;
}

namespace {

template <class T>
Matrix<T> draw_sketch_matrix(Index row_count, Index column_count, std::uint64_t seed) {
  const Random rng(seed, RandomStreamId::kSketch);
  constexpr Index kValuesPerDraw = 8;  // one byte per value: small random sign matrices are often singular
  Matrix<T> values(row_count, column_count);
  for (Index f = 0; f < column_count; ++f) {
    std::uint64_t bits = 0;
    for (Index k = 0; k < row_count; ++k, bits >>= 8) {
      if (k % kValuesPerDraw == 0) bits = rng.draw_bits(f, k);
      values(k, f) = static_cast<T>(bits & 255) / 256 - T{255} / 512;
    }
  }
  return values;
}

template <class T>
MirroredMatrix<T> sum_over_processes(const parallel::Communicator& comm, MirroredMatrix<T> matrix) {
  if (comm.get_size() == 1) return matrix;
  return comm.reduce_sum(std::move(matrix.modify_on_host()));
}

}  // namespace

template <class T>
Matrix<T> compute_leading_subspace(const DataMatrix<T>& x, const SketchOptions& options, Observer& observer,
                                   const std::string& checkpoint_name) {
  Matrix<T> basis = draw_sketch_matrix<T>(options.dimension, x.get_feature_count(), options.seed);
  Index power_iteration = 0;
  CheckpointScope checkpoint_scope(observer, checkpoint_name);
  checkpoint_scope.register_replicated("basis", basis).register_replicated("pass", power_iteration);
  while (power_iteration < options.power_iteration_count) {
    basis = orthonormalize_and_gather_rows(
        x, x.project_and_compute_moments(basis).cross_product.read_on_host());  // Q'X X'
    observer.report_step({++power_iteration, options.power_iteration_count});
  }
  return basis;
}

template <class T>
LowRankMatrix<T>::LowRankMatrix(const DataMatrix<T>& x, const Matrix<T>& subspace)
    : DistributedMatrix<T>(x.get_comm(), x.get_feature_count(), x.get_local_samples().count) {
  const MirroredMatrix<T> mirrored_subspace = subspace;
  const MirroredMatrix<T> projection = x.compute_projection(mirrored_subspace);
  const EigenDecomposition decomposition = compute_eigendecomposition(
      x.get_comm(), x.get_comm().reduce_sum(backend::compute_gram(projection.read_on_device())));
  const MirroredMatrix<T> rotation = decomposition.eigenvectors.cast<T>();
  basis_ = backend::compute_product(rotation.read_on_device(), mirrored_subspace.read_on_device());
  coordinates_ = backend::compute_product(rotation.read_on_device(), projection.read_on_device());
  for (Index j = 0; j <= coordinates_.get_column_count(); ++j)
    column_offsets_.modify_on_host().push_back(j * subspace.rows());
  squared_norm_ = x.get_comm().reduce_sum(backend::get_operations<T>().compute_inner_product(
      coordinates_.read_on_device(), coordinates_.read_on_device()));
}

template <class T>
MirroredMatrix<T> LowRankMatrix<T>::project_onto_basis(const MirroredMatrix<T>& wt) const {
  const Range local_features = this->get_local_features();
  return sum_over_processes(
      this->get_comm(),
      backend::compute_product(wt.read_on_device().slice_columns(local_features),
                               basis_.read_on_device().slice_columns(local_features).get_transpose()));
}

template <class T>
backend::DataView<T> LowRankMatrix<T>::get_coordinate_block() const {
  return {{.feature_count = coordinates_.get_row_count(),
           .column_count = coordinates_.get_column_count(),
           .entry_count = coordinates_.get_value_count(),
           .column_offsets = column_offsets_.read_on_device().data,
           .values = coordinates_.read_on_device().data}};
}

template <class T>
MirroredMatrix<T> LowRankMatrix<T>::expand_cross_product(MirroredMatrix<T> local_product) const {
  return backend::compute_product(
      sum_over_processes(this->get_comm(), std::move(local_product)).read_on_device(),
      basis_.read_on_device().slice_columns(this->get_local_features()));
}

template <class T>
Moments<T> LowRankMatrix<T>::compute_moments(const MirroredMatrix<T>& h) const {
  MirroredMatrix<T> cross_product;
  const std::vector<double> gram = backend::get_operations<T>().accumulate_moments(
      get_coordinate_block(), h.read_on_device(),
      cross_product.allocate_on_device(h.get_row_count(), basis_.get_row_count()));
  return {expand_cross_product(std::move(cross_product)),
          this->get_comm().reduce_sum(backend::make_square_matrix(gram))};
}

template <class T>
Moments<T> LowRankMatrix<T>::update_hals_and_compute_moments(const MirroredMatrix<T>& wt,
                                                             const backend::HalsStep<T>& step,
                                                             View<T> h) const {
  MirroredMatrix<T> cross_product;
  const std::vector<double> gram = backend::get_operations<T>().update_hals_and_accumulate_moments(
      get_coordinate_block(), project_onto_basis(wt).read_on_device(), step, h,
      cross_product.allocate_on_device(wt.get_row_count(), basis_.get_row_count()));
  return {expand_cross_product(std::move(cross_product)), backend::make_square_matrix(gram)};
}

template <class T>
double LowRankMatrix<T>::compute_residual(const MirroredMatrix<T>& wt, const MirroredMatrix<T>& h) const {
  // W = U A + R with R orthogonal to U, so |U B - W H|^2 = |B - A H|^2 + |R H|^2.
  const parallel::Communicator& comm = this->get_comm();
  const MirroredMatrix<T> parallel_component = project_onto_basis(wt);
  const Range local_features = this->get_local_features();
  const Matrix<T> orthogonal_component =
      slice_columns(wt.read_on_host(), local_features) -
      compute_product<T>(parallel_component.read_on_host(), slice_columns(get_basis(), local_features));
  const double coordinate_residual = comm.reduce_sum(backend::get_operations<T>().compute_residual(
      get_coordinate_block(), parallel_component.read_on_device(), h.read_on_device()));
  const Matrix<double> gram_h = comm.reduce_sum(backend::compute_gram(h.read_on_device()));
  return coordinate_residual +
         comm.reduce_sum(compute_gram<T>(orthogonal_component)).cwiseProduct(gram_h).sum();
}

template Matrix<float> compute_leading_subspace(const DataMatrix<float>&, const SketchOptions&, Observer&,
                                                const std::string&);
template Matrix<double> compute_leading_subspace(const DataMatrix<double>&, const SketchOptions&, Observer&,
                                                 const std::string&);
template Matrix<float> orthonormalize_rows(const parallel::Communicator&, const Matrix<float>&);
template Matrix<double> orthonormalize_rows(const parallel::Communicator&, const Matrix<double>&);
template Matrix<float> orthonormalize_and_gather_rows(const DistributedMatrix<float>&, const Matrix<float>&);
template Matrix<double> orthonormalize_and_gather_rows(const DistributedMatrix<double>&,
                                                       const Matrix<double>&);
template class LowRankMatrix<float>;
template class LowRankMatrix<double>;

}  // namespace ispnmf::matrix
