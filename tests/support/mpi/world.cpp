#include "support/mpi/world.hpp"

#include <cstdlib>

#include "backend/cuda_module.hpp"
#include "core/random.hpp"
#include "io/hdf5/initialization.hpp"
#include "ispnmf/runtime.hpp"
#include "parallel/runtime.hpp"
#include "parallel/threads.hpp"
#include "support/mpi/guarded_device.hpp"

namespace ispnmf::test {
namespace {

const parallel::Communicator* world_communicator = nullptr;

}  // namespace

const parallel::Communicator& get_world() {
  return *world_communicator;
}

const backend::Device& get_test_device() {
  const char* name = std::getenv("ISPNMF_TEST_DEVICE");
  return name != nullptr && name == std::string_view("gpu")
             ? backend::open_cuda_device(get_world().get_rank())
             : get_guarded_device();
}

parallel::Partition make_uneven_partition(Index total_count) {
  const int process_count = get_world().get_size();
  std::vector<Index> block_sizes(process_count);
  Index remaining_count = total_count;
  for (int p = 0; p + 1 < process_count; ++p) {
    block_sizes[p] = p == 1 ? 0 : remaining_count * 3 / 8;
    remaining_count -= block_sizes[p];
  }
  block_sizes.back() = remaining_count;
  return parallel::Partition(block_sizes);
}

Matrix<double> make_random_matrix(Index row_count, Index column_count, int seed, double density) {
  const Random value_rng(seed, RandomStreamId::kInitialW);
  const Random mask_rng(seed, RandomStreamId::kInitialH);
  return Matrix<double>::NullaryExpr(row_count, column_count, [&](Index i, Index j) {
    return mask_rng.draw_uniform(i, j) < density ? value_rng.draw_uniform(i, j) : 0;
  });
}

Matrix<double> make_grouped_samples(Index feature_count, Index sample_count, Index class_count, int seed) {
  const Matrix<double> centres = make_random_matrix(feature_count, class_count, seed, 0.5);
  Matrix<double> x = 0.15 * make_random_matrix(feature_count, sample_count, seed + 1, 0.6);
  for (Index j = 0; j < sample_count; ++j) x.col(j) += centres.col(j % class_count);
  return x;
}

template <class T>
matrix::ColumnBlock<T> extract_local_columns(const Matrix<double>& global_matrix, bool is_sparse) {
  matrix::ColumnBlock<T> local_columns;
  local_columns.clear_columns(global_matrix.rows(), is_sparse);
  const Range local_range = get_local_range(global_matrix.cols());
  for (Index j = local_range.first; j < local_range.end(); ++j) {
    for (std::int32_t f = 0; f < global_matrix.rows(); ++f) {
      if (is_sparse && global_matrix(f, j) == 0) continue;
      local_columns.values.push_back(static_cast<T>(global_matrix(f, j)));
      if (is_sparse) local_columns.feature_indices.push_back(f);
    }
    local_columns.column_offsets.push_back(std::ssize(local_columns.values));
  }
  return local_columns;
}

template matrix::ColumnBlock<float> extract_local_columns(const Matrix<double>&, bool);
template matrix::ColumnBlock<double> extract_local_columns(const Matrix<double>&, bool);

Matrix<double> gather_columns(const Matrix<double>& local_columns) {
  const parallel::Partition partition = get_world().gather_partition(local_columns.cols());
  Matrix<double> global_matrix(local_columns.rows(), partition.get_total_count());
  slice_columns(global_matrix, partition.get_block(get_world().get_rank())) = local_columns;
  get_world().all_gather_columns(global_matrix, partition);
  return global_matrix;
}

testing::AssertionResult is_near(const Matrix<double>& actual, const Matrix<double>& expected,
                                 double tolerance) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) {
    return testing::AssertionFailure() << "shape is " << actual.rows() << " x " << actual.cols()
                                       << ", expected " << expected.rows() << " x " << expected.cols();
  }
  if (expected.size() == 0) return testing::AssertionSuccess();
  const double relative_error = (actual - expected).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() /
                                std::max(1e-300, expected.cwiseAbs().maxCoeff());
  if (relative_error <= tolerance) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "relative error " << relative_error << " exceeds tolerance "
                                     << tolerance << " on MPI rank " << get_world().get_rank();
}

SharedDirectory::SharedDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "ispnmf-test-XXXXXX";
  if (get_world().is_root() && mkdtemp(name.data()) == nullptr) std::abort();
  get_world().broadcast_value(name);
  path_ = name;
}

SharedDirectory::~SharedDirectory() {
  get_world().reduce_any(false);
  std::error_code ignored_error;
  if (get_world().is_root()) std::filesystem::remove_all(path_, ignored_error);
}

ThreadCountGuard::ThreadCountGuard(int thread_count) {
  parallel::set_thread_count(thread_count);
}

ThreadCountGuard::~ThreadCountGuard() {
  parallel::set_thread_count(1);
}

}  // namespace ispnmf::test

int main(int argc, char** argv) {
  const ispnmf::Runtime runtime(argc, argv);
  const ispnmf::io::Hdf5Scope hdf5_scope;
  const ispnmf::parallel::Communicator comm =
      ispnmf::parallel::make_communicator(runtime.get_process_group());
  ispnmf::test::world_communicator = &comm;
  ispnmf::parallel::set_thread_count(1);
  const ispnmf::backend::DeviceScope device_scope(
      std::getenv("ISPNMF_TEST_DEVICE") != nullptr ? &ispnmf::test::get_test_device() : nullptr);
  testing::InitGoogleTest(&argc, argv);
  return comm.reduce_max(RUN_ALL_TESTS());
}
