#include <omp.h>
#include <unistd.h>

#include "parallel/runtime.hpp"
#include "parallel/threads.hpp"
#include "support/mpi/fitting.hpp"

namespace ispnmf::test {
namespace {

TEST(LibraryCall, DividesCoresAmongProcessesUnlessThreadCountIsSet) {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) GTEST_SKIP() << "OMP_NUM_THREADS is set";
  const int core_count = omp_get_num_procs();
  const Index max_thread_count = std::max<Index>(sysconf(_SC_NPROCESSORS_ONLN), get_world().get_size());
  for (MPI_Comm comm : {get_world().get_handle(), MPI_COMM_SELF}) {
    const ThreadCountGuard default_threads(core_count);
    {
      const parallel::LibraryCall call(comm);
      EXPECT_LE(get_world().reduce_sum(parallel::get_thread_count()), max_thread_count);
      EXPECT_TRUE(get_world().get_size() > 1 || parallel::get_thread_count() == core_count);
    }
    EXPECT_EQ(parallel::get_thread_count(), core_count);

    const ThreadCountGuard explicit_threads(core_count + 1);
    const parallel::LibraryCall call(comm);
    EXPECT_EQ(parallel::get_thread_count(), core_count + 1);
  }
}

TEST(LibraryCall, InconsistentArgumentsThrowOnAllProcesses) {
  if (get_world().get_size() == 1) return;
  FitOptions options = make_fit_options(Model::kNmf, 2);
  const auto match_input_error = [](const char* expected_message) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(expected_message));
  };
  EXPECT_THAT(
      [&] { fit(get_world().get_handle(), make_random_matrix(4 + get_world().get_rank(), 9, 1), options); },
      match_input_error("same number of rows"));
  const auto call = [&] { fit(get_world().get_handle(), make_random_matrix(4, 9, 1), options); };
  options.seed = get_world().get_rank();
  EXPECT_THAT(call, match_input_error("same seed"));
  options.seed = 0;
  if (!get_world().is_root()) options.solver = "no such";
  EXPECT_THAT(call, match_input_error("no such"));
}

}  // namespace
}  // namespace ispnmf::test
