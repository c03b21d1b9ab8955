#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "matrix/data_matrix.hpp"
#include "parallel/communicator.hpp"

/// Every process runs every test: it builds the full test problem and checks its local part.
namespace ispnmf::test {

const parallel::Communicator& get_world();

/// Returns the device that $ISPNMF_TEST_DEVICE names: "gpu", or by default "guarded". If the variable is set,
/// that device is active in every test.
const backend::Device& get_test_device();

/// Returns an uneven partition of [0, total_count). With three or more processes, the block of rank 1 is
/// empty.
parallel::Partition make_uneven_partition(Index total_count);

inline Range get_local_range(Index total_count) {
  return make_uneven_partition(total_count).get_block(get_world().get_rank());
}

/// Returns a matrix whose entries are uniform on (0, 1) with probability `density`, and zero otherwise.
Matrix<double> make_random_matrix(Index row_count, Index column_count, int seed, double density = 1);

/// Returns non-negative samples in `class_count` compact clusters. Sample j is in cluster j mod class_count.
Matrix<double> make_grouped_samples(Index feature_count, Index sample_count, Index class_count, int seed);

/// Returns the local columns of `global_matrix` under `make_uneven_partition`.
template <class T>
matrix::ColumnBlock<T> extract_local_columns(const Matrix<double>& global_matrix, bool is_sparse);

template <class T>
matrix::DataMatrix<T> distribute_matrix(const Matrix<double>& global_matrix, bool is_sparse = false) {
  return {get_world(), extract_local_columns<T>(global_matrix, is_sparse)};
}

/// Returns the concatenation of the `local_columns` of all processes. Collective.
Matrix<double> gather_columns(const Matrix<double>& local_columns);

/// Succeeds if the maximum absolute difference is at most `tolerance` times the maximum magnitude in
/// `expected`.
testing::AssertionResult is_near(const Matrix<double>& actual, const Matrix<double>& expected,
                                 double tolerance);

/// A temporary directory that all processes share. Collective.
class SharedDirectory {
 public:
  SharedDirectory();
  ~SharedDirectory();
  SharedDirectory(const SharedDirectory&) = delete;
  SharedDirectory& operator=(const SharedDirectory&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Sets the thread count on construction, and resets it to 1 on destruction.
class ThreadCountGuard {
 public:
  explicit ThreadCountGuard(int thread_count);
  ~ThreadCountGuard();
  ThreadCountGuard(const ThreadCountGuard&) = delete;
  ThreadCountGuard& operator=(const ThreadCountGuard&) = delete;
};

}  // namespace ispnmf::test
