// A consumer of the library. It prints only failed assertions.
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ispnmf/fit.hpp>
#include <ispnmf/subspace.hpp>
#include <ispnmf/transform.hpp>
#include <print>  // requires C++23, which only the ispnmf::ispnmf target requests

namespace {

void assert_true(bool condition, const char* description) {
  if (condition) return;
  std::println(stderr, "assertion failed: {}", description);
  std::_Exit(1);
}

auto get_signal_handlers() {
  std::array<void (*)(int), NSIG> handlers{};
  for (int signal_number = 1; signal_number < NSIG; ++signal_number) {
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    handlers[signal_number] = action.sa_handler;
  }
  return handlers;
}

bool throws_input_error(MPI_Comm comm, const Eigen::MatrixXf& local_samples) {
  ispnmf::FitOptions options;
  options.rank = 1;
  try {
    ispnmf::fit(comm, local_samples, options);
  } catch (const ispnmf::InputError&) {
    return true;
  }
  return false;
}

/// Returns samples of three classes. Sample j has class j % 3, and is nonzero where i % 3 == j % 3.
Eigen::MatrixXf generate_samples(int feature_count, int sample_count) {
  Eigen::MatrixXf x = Eigen::MatrixXf::Zero(feature_count, sample_count);
  for (int j = 0; j < sample_count; ++j) {
    for (int i = j % 3; i < feature_count; i += 3) x(i, j) = static_cast<float>((1 + i % 5) * (10 + j % 7));
  }
  return x;
}

/// Returns whether the cluster of sample 0 contains exactly the samples of class 0.
bool matches_classes(const std::vector<std::int32_t>& clusters) {
  for (std::size_t j = 1; j < clusters.size(); ++j) {
    if ((clusters[j] == clusters[0]) != (j % 3 == 0)) return false;
  }
  return true;
}

void test_library_calls(MPI_Comm comm, const Eigen::MatrixXf& local_samples) {
  ispnmf::FitOptions options;
  options.model = ispnmf::Model::kNmf;
  options.rank = options.clusters = 3;
  const auto reconstructs_samples = [&](const auto& w, const auto& h) {
    return (local_samples - w * h).norm() <= 1e-2F * local_samples.norm();
  };

  ispnmf::Factorization<float> dense_result = ispnmf::fit(comm, local_samples, options);
  assert_true(reconstructs_samples(dense_result.w, dense_result.h), "W H reconstructs a dense X");
  assert_true(matches_classes(dense_result.clusters), "the clusters of fit match the classes");
  assert_true(reconstructs_samples(dense_result.w, ispnmf::transform(comm, dense_result, local_samples).h),
              "the H of transform reconstructs X");

  const auto sparse_result = ispnmf::fit(comm, local_samples.cast<double>().sparseView(), options);
  assert_true(reconstructs_samples(Eigen::MatrixXf(sparse_result.w.cast<float>()),
                                   Eigen::MatrixXf(sparse_result.h.cast<float>())),
              "W H reconstructs a sparse X");

  ispnmf::FitExtras<float> initial_factors;
  initial_factors.w = std::move(dense_result.w);
  initial_factors.w.conservativeResize(Eigen::NoChange, 2);
  options.init = ispnmf::Init::kGiven;
  dense_result = ispnmf::fit(comm, local_samples.leftCols(local_samples.cols()), options, initial_factors);
  assert_true(reconstructs_samples(dense_result.w, dense_result.h),
              "W H reconstructs a block expression from an initial W");

  ispnmf::SubspaceOptions subspace_options;
  subspace_options.clusters = 3;
  assert_true(matches_classes(ispnmf::cluster_subspaces(comm, local_samples, subspace_options).clusters),
              "the clusters of cluster_subspaces match the classes");
}

}  // namespace

int main(int argc, char** argv) {
  assert_true(throws_input_error(MPI_COMM_WORLD, generate_samples(6, 6)), "fit throws before MPI_Init");
  int provided_thread_level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided_thread_level);
  const auto initial_handlers = get_signal_handlers();
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);

  // Two sub-communicators fit different matrices concurrently. World rank 3 has no columns.
  MPI_Comm split_comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &split_comm);
  int receive_buffer = 0;
  MPI_Request receive_request = MPI_REQUEST_NULL;
  MPI_Irecv(&receive_buffer, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, split_comm, &receive_request);
  test_library_calls(split_comm, generate_samples(30 + 9 * (world_rank % 2), world_rank == 3 ? 0 : 33));
  int is_received = 0;
  MPI_Test(&receive_request, &is_received, MPI_STATUS_IGNORE);
  assert_true(is_received == 0, "the library sends no message on the caller's communicator");
  MPI_Cancel(&receive_request);
  MPI_Wait(&receive_request, MPI_STATUS_IGNORE);
  MPI_Comm_free(&split_comm);

  assert_true(throws_input_error(MPI_COMM_WORLD, generate_samples(6, 6) * (world_rank == 0 ? -1 : 1)),
              "negative entries on rank 0 throw on every rank");
  assert_true(throws_input_error(MPI_COMM_NULL, generate_samples(6, 6)), "fit throws on MPI_COMM_NULL");
  assert_true(initial_handlers == get_signal_handlers(), "the signal handlers are unchanged");
  MPI_Finalize();
  assert_true(throws_input_error(MPI_COMM_WORLD, generate_samples(6, 6)), "fit throws after MPI_Finalize");
}
