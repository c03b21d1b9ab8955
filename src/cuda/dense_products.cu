#include <cublas_v2.h>

#include <map>

#include "cuda/products.cuh"
#include "cuda/reductions.cuh"

namespace ispnmf::cuda {
namespace {

/// The number of terms in a working-precision partial sum over samples.
constexpr Index kPartialSumTermCount = 1024;

void check_blas_status(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

/// Returns the calling thread's handle for the current device. It lives until the process exits.
cublasHandle_t get_blas_handle() {
  thread_local std::map<int, cublasHandle_t> handles;
  int device_index = 0;
  check_status(cudaGetDevice(&device_index));
  cublasHandle_t& handle = handles[device_index];
  if (handle == nullptr) check_blas_status(cublasCreate(&handle));
  return handle;
}

template <class V>
cublasOperation_t get_operation(View<V> a) {
  return a.row_stride == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
}

template <class V>
Index get_leading_dimension(View<V> a) {
  return a.row_stride == 1 ? std::max(a.column_stride, a.row_count) : a.row_stride;
}

/// Computes `batch_count` products. Each takes the next columns of A and rows of B, and fills the next
/// columns of C.
template <class T>
void multiply_batches(View<const T> a, View<const T> b, View<T> c, Index batch_count) {
  constexpr cudaDataType kType = sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const T one = 1;
  const T zero = 0;
  check_blas_status(cublasGemmStridedBatchedEx_64(
      get_blas_handle(), get_operation(a), get_operation(b), c.row_count, c.column_count, a.column_count,
      &one, a.data, kType, get_leading_dimension(a), a.column_count * a.column_stride, b.data, kType,
      get_leading_dimension(b), b.row_count * b.row_stride, &zero, c.data, kType, get_leading_dimension(c),
      c.column_count * c.column_stride, batch_count, sizeof(T) == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
      CUBLAS_GEMM_DEFAULT));
}

}  // namespace

template <class T>
void multiply_matrices(View<const T> a, View<const T> b, View<T> c) {
  if (c.row_count == 0 || c.column_count == 0) return;
  if (a.column_count > 0) return multiply_batches(a, b, c, 1);
  for_each_entry(c, [=] __device__(Index i, Index j) { c(i, j) = 0; });
}

template <class T>
void accumulate_outer_products(View<const T> a, View<const T> b, double* sums, bool should_overwrite) {
  const Index size = a.row_count * b.row_count;
  if (a.column_count == 0 && should_overwrite) zero_bytes(sums, size * sizeof(double));
  const Index max_batch_count = choose_chunk_width<T>(size, ceil_div(a.column_count, kPartialSumTermCount));
  const DeviceArray<T> partial_sums(size * max_batch_count);
  for (Index j = 0; j < a.column_count; j += max_batch_count * kPartialSumTermCount) {
    const Range chunk = Range{0, a.column_count}.get_subrange(j, max_batch_count * kPartialSumTermCount);
    const auto multiply_ranges = [&](Index batch_index, Index term_count, Index batch_count) {
      if (term_count * batch_count == 0) return;
      const Range range{j + batch_index * kPartialSumTermCount, term_count};
      multiply_batches<T>(
          a.slice_columns(range), b.slice_columns(range).get_transpose(),
          {partial_sums.get_data() + batch_index * size, a.row_count, b.row_count, 1, a.row_count},
          batch_count);
    };
    multiply_ranges(0, kPartialSumTermCount, chunk.count / kPartialSumTermCount);
    multiply_ranges(chunk.count / kPartialSumTermCount, chunk.count % kPartialSumTermCount, 1);
    launch_row_sums(ceil_div(chunk.count, kPartialSumTermCount), partial_sums.get_view(size, max_batch_count),
                    {sums, size, 1, 1, size}, should_overwrite && j == 0);
  }
}

template <class T>
std::vector<double> compute_gram(View<const T> a) {
  const DeviceArray<double> gram(a.row_count * a.row_count);
  accumulate_outer_products(a, a, gram.get_data(), /*should_overwrite=*/true);
  return gram.download_values();
}

#define ISPNMF_INSTANTIATE(T)                                                           \
  template void multiply_matrices(View<const T>, View<const T>, View<T>);               \
  template void accumulate_outer_products(View<const T>, View<const T>, double*, bool); \
  template std::vector<double> compute_gram(View<const T>);
ISPNMF_INSTANTIATE(float)
ISPNMF_INSTANTIATE(double)
#undef ISPNMF_INSTANTIATE

}  // namespace ispnmf::cuda
