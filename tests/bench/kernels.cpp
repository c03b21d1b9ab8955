// Benchmarks the performance-critical kernels against the peak multiply-add rate, measured in the same run.
//
//   build/tests/kernel_bench [INSTRUCTION_SET]        single-core throughput
//   mpirun -np 2 build/tests/kernel_bench             speed-up of the ring over one process

#include <cblas.h>
#include <print>

#include <algorithm>

#include "core/median.hpp"
#include "core/stopwatch.hpp"
#include "ispnmf/runtime.hpp"
#include "matrix/data_matrix.hpp"
#include "optimize/pairwise/repulsion.hpp"
#include "parallel/runtime.hpp"
#include "parallel/threads.hpp"

namespace ispnmf {
namespace {

constexpr Index kSampleCount = 20000;

double measure_median_seconds(const std::function<void()>& run_workload) {
  std::vector<double> durations(7);
  for (double& duration : durations) {
    const Stopwatch stopwatch;
    run_workload();
    duration = stopwatch.get_elapsed_seconds();
  }
  return compute_median(durations);
}

double measure_peak_flops() {
  double flops = 0;
  const double seconds = measure_median_seconds(
      [&] { flops = kernels::get_active_kernels<float>().run_peak_benchmark(20'000'000); });
  return flops / seconds;
}

struct RingTiming {
  double seconds;
  double z;
  double wait_fraction;  // the fraction of the elapsed time spent blocked in MPI
};

RingTiming time_ring(const parallel::Communicator& comm, const Matrix<float>& y) {
  const auto partition = parallel::Partition::make_even_partition(y.cols(), comm.get_size());
  const Range local_range = partition.get_block(comm.get_rank());
  optimize::PointBlock<float> points{y.rows(), {}};
  points.load_points(slice_columns(y, local_range), Vector<float>::Zero(y.rows()));
  MirroredMatrix<float> repulsion;
  double z = optimize::compute_exact_repulsion(comm, partition, points, repulsion);
  const double initial_blocked_seconds = comm.get_traffic().seconds;
  const Stopwatch stopwatch;
  const double seconds = measure_median_seconds(
      [&] { z = optimize::compute_exact_repulsion(comm, partition, points, repulsion); });
  // Use the minimum over the processes: the slowest one waits only for data, whereas the others also wait for
  // it.
  return {seconds, comm.reduce_sum(z),
          -comm.reduce_max((initial_blocked_seconds - comm.get_traffic().seconds) /
                           stopwatch.get_elapsed_seconds())};
}

/// Applies the squared Cauchy kernel to `tile` between the BLAS calls. Compiled for several instruction sets.
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
float apply_squared_kernel(float* tile, int row_count, int column_count, const float* row_norms,
                           const float* column_norms, float* row_kernel_sums, float* column_kernel_sums) {
  float kernel_total = 0;
  for (int j = 0; j < column_count; ++j, tile += row_count) {
    float column_sum = 0;
    const float offset = 1 + column_norms[j];
#pragma omp simd reduction(+ : kernel_total, column_sum)
    for (int i = 0; i < row_count; ++i) {
      const float w = 1 / (offset + row_norms[i] + tile[i]);
      kernel_total += w;
      column_sum += w * w;
      row_kernel_sums[i] += w * w;
      tile[i] = w * w;
    }
    column_kernel_sums[j] += column_sum;
  }
  return kernel_total;
}

/// Computes the all-pairs repulsion with three sgemm calls per tile, and returns the normalization constant
/// Z.
double compute_repulsion_with_blas(const Matrix<float>& y, int tile_size) {
  const int r = static_cast<int>(y.rows());
  const Vector<float> norms = y.colwise().squaredNorm();
  Matrix<float> forces = Matrix<float>::Zero(r, y.cols());
  Vector<float> kernel_sums = Vector<float>::Zero(y.cols());
  Vector<float> discarded_sums = kernel_sums;
  Matrix<float> tile(tile_size, tile_size);
  double z = -static_cast<double>(y.cols());
  for (Index i = 0; i < y.cols(); i += tile_size) {
    for (Index j = 0; j <= i; j += tile_size) {
      const int row_count = static_cast<int>(std::min<Index>(tile_size, y.cols() - i));
      const int column_count = static_cast<int>(std::min<Index>(tile_size, y.cols() - j));
      cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, row_count, column_count, r, -2, &y(0, i), r,
                  &y(0, j), r, 0, tile.data(), row_count);
      z += (i == j ? 1 : 2) * apply_squared_kernel(tile.data(), row_count, column_count, &norms[i], &norms[j],
                                                   &kernel_sums[i],
                                                   i == j ? &discarded_sums[j] : &kernel_sums[j]);
      cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, r, row_count, column_count, 1, &y(0, j), r,
                  tile.data(), row_count, 1, &forces(0, i), r);
      if (i != j)
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, r, column_count, row_count, 1, &y(0, i), r,
                    tile.data(), row_count, 1, &forces(0, j), r);
    }
  }
  return z;
}

void benchmark_pairs(const parallel::Communicator& self_comm) {
  std::print("All pairs, n = {}\n{:>5} {:>9} {:>9} {:>13} {:>12}\n", kSampleCount, "r", "GFLOP/s", "of peak",
             "over BLAS", "Z agrees to");
  for (const Index rank : {10, 16, 20, 32, 64, 68}) {
    const Matrix<float> y = Matrix<float>::Random(rank, kSampleCount);
    const double peak_flops = measure_peak_flops();
    const RingTiming kernel_timing = time_ring(self_comm, y);
    double z = 0;
    const double blas_seconds =
        std::min(measure_median_seconds([&] { z = compute_repulsion_with_blas(y, 128); }),
                 measure_median_seconds([&] { z = compute_repulsion_with_blas(y, 256); }));
    const double flops =
        3.0 * static_cast<double>(rank * kSampleCount * (kSampleCount - 1)) / kernel_timing.seconds;
    std::print("{:>5} {:>9.1f} {:>8.0f}% {:>12.2f}x {:>12.0e}\n", rank, flops / 1e9, 100 * flops / peak_flops,
               blas_seconds / kernel_timing.seconds, std::abs(z / kernel_timing.z - 1));
  }
}

void benchmark_products() {
  constexpr Index kFeatureCount = 784;
  auto x = matrix::ColumnBlock<float>::make_dense_block(kFeatureCount, 3 * kSampleCount);
  std::ranges::fill(x.values, 0.5F);
  std::print("Both products and H H' in one pass, {} x {}\n{:>5} {:>9} {:>9}\n", x.get_column_count(),
             kFeatureCount, "r", "GFLOP/s", "of peak");
  for (const Index rank : {10, 32, 100}) {
    const Matrix<float> wt = Matrix<float>::Random(rank, kFeatureCount);
    Matrix<float> cross_product(rank, kFeatureCount);
    const double peak_flops = measure_peak_flops();
    const double seconds = measure_median_seconds([&] {
      backend::get_cpu_operations<float>().project_and_accumulate_moments({x.get_view()}, wt, {}, {},
                                                                          cross_product);
    });
    const double flops =
        static_cast<double>(rank * x.get_column_count() * (4 * kFeatureCount + 2 * rank)) / seconds;
    std::print("{:>5} {:>9.1f} {:>8.0f}%\n", rank, flops / 1e9, 100 * flops / peak_flops);
  }
}

void benchmark_ring(const parallel::Communicator& comm, const parallel::Communicator& self_comm) {
  const Matrix<float> y = Matrix<float>::Random(32, kSampleCount);
  const double serial_seconds = comm.is_root() ? time_ring(self_comm, y).seconds : 0;
  const RingTiming parallel_timing = time_ring(comm, y);
  if (!comm.is_root()) return;
  std::print(
      "The ring, n = {}, r = 32: {} processes are {:.2f}x one, and wait for data {:.1f}% of the time\n",
      kSampleCount, comm.get_size(), serial_seconds / parallel_timing.seconds,
      100 * parallel_timing.wait_fraction);
}

}  // namespace
}  // namespace ispnmf

int main(int argc, char** argv) try {
  using namespace ispnmf;
  const Runtime runtime(argc, argv);
  const parallel::Communicator comm = parallel::make_communicator(runtime.get_process_group());
  const parallel::Communicator self_comm;
  parallel::set_thread_count(1);
  openblas_set_num_threads(1);
  kernels::select_instruction_set(argc > 1 ? argv[1] : "auto");
  if (comm.get_size() > 1) {
    benchmark_ring(comm, self_comm);
    return 0;
  }
  std::print("{}: peak {:.1f} GFLOP/s; OpenBLAS runs its {} kernels\n", kernels::get_active_instruction_set(),
             measure_peak_flops() / 1e9, openblas_get_corename());
  benchmark_pairs(self_comm);
  benchmark_products();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
