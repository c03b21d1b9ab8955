#include <Eigen/SparseCore>

#include "analysis/held_out.hpp"
#include "matrix/from_eigen.hpp"
#include "models/resolve.hpp"
#include "support/mpi/fitting.hpp"
#include "support/mpi/guarded_device.hpp"

namespace ispnmf::test {
namespace {

constexpr Index kResidentSampleCount = 1500;
constexpr Index kResidentRank = 16;

/// Returns the bytes per sample that one more iteration of `run_fit(options)` transfers, on one process.
double measure_transfers(FitOptions options, const std::function<void(const FitOptions&)>& run_fit) {
  const backend::DeviceScope scope(&get_guarded_device());
  const auto count_bytes = [&](Index iteration_count) {
    options.max_iter = iteration_count;
    options.tol = 0;
    get_guarded_state().transferred_bytes = 0;
    run_fit(options);
    return static_cast<double>(get_guarded_state().transferred_bytes);
  };
  return (count_bytes(9) - count_bytes(3)) / 6 / kResidentSampleCount;
}

TEST(DeviceJob, IterationsTransferNeitherDataNorFactors) {
  const Matrix<float> x = make_grouped_samples(40, kResidentSampleCount, 20, 1).cast<float>();
  const auto fit_dense = [&](const FitOptions& options) {
    fit(kSerial, x, options, {}, {.time_limit = 1e6});
  };
  const auto fit_sparse = [&](const FitOptions& options) {
    fit(kSerial, Eigen::SparseMatrix<float>(x.sparseView()), options);
  };
  const auto fit_held_out = [&](const FitOptions& options) {
    const parallel::Communicator serial_comm;
    Observer null_observer;
    analysis::fit_with_held_out_entries<float>({serial_comm, matrix::copy_columns(x)},
                                               models::resolve_options(options, x.rows(), x.cols()),
                                               null_observer);
  };
  for (const double loss : {kFrobenius, kKullbackLeibler}) {
    FitOptions options = make_fit_options(Model::kNmf, kResidentRank);
    options.loss = loss;
    EXPECT_EQ(measure_transfers(options, fit_dense), 0) << loss;
    EXPECT_EQ(measure_transfers(options, fit_sparse), 0) << loss;
    EXPECT_EQ(measure_transfers(options, fit_held_out), 0) << loss;
  }
  FitOptions options = make_fit_options(Model::kIsp, kResidentRank);
  EXPECT_EQ(measure_transfers(options, fit_dense), 0);
  options.pairs = Pairs::kSampled;
  EXPECT_EQ(measure_transfers(options, fit_dense),
            2 * sizeof(Index) + sizeof(std::int32_t));  // the random groups
}

/// Requests a stop after the first step of the phase "iterations".
class StopInIterations final : public EventHandler {
 public:
  void handle_progress(std::string_view phase, const Progress& /*progress*/) override {
    is_iterating_ = phase == "iterations";
  }
  bool is_stop_requested() override { return is_iterating_; }

 private:
  bool is_iterating_ = false;
};

/// Runs one iteration on `first_device` and the others on `second_device`.
template <class T>
Factorization<T> fit_on_two_devices(const Matrix<T>& x, const FitOptions& options,
                                    const backend::Device* first_device,
                                    const backend::Device* second_device) {
  const SharedDirectory directory;
  StopInIterations handler;
  const backend::DeviceScope first_scope(first_device);
  EXPECT_THROW(fit(get_world().get_handle(), x, options, {},
                   {.output = directory / "out.h5", .event_handler = &handler}),
               InterruptedError);
  const backend::DeviceScope second_scope(second_device);
  return fit(get_world().get_handle(), x, options, {}, {.output = directory / "out.h5"});
}

TEST(DeviceJob, CheckpointResumesOnTheOtherDevice) {
  const Matrix<double> x = slice_columns(make_grouped_samples(30, 200, 4, 1), get_local_range(200));
  for (const Model model : {Model::kNmf, Model::kIsp}) {
    const FitOptions options = make_fit_options(model, 4, 8);
    const Factorization<double> expected = fit(get_world().get_handle(), x, options);
    EXPECT_TRUE(is_near(fit_on_two_devices(x, options, nullptr, &get_test_device()).w, expected.w, 1e-7));
    EXPECT_TRUE(is_near(fit_on_two_devices(x, options, &get_test_device(), nullptr).w, expected.w, 1e-7));
  }
}

TEST(DeviceJob, ResumedJobKeepsTheAutomaticChoicesOfItsFirstDevice) {
  constexpr Index kSampleCount = 15001;  // the CPU's search is approximate from this count on
  const Matrix<float> x =
      slice_columns(make_random_matrix(3, kSampleCount, 1), get_local_range(kSampleCount)).cast<float>();
  FitOptions options = make_fit_options(Model::kIsp, 2, 2);
  options.pairs = Pairs::kSampled;
  options.perplexity = 2;
  EXPECT_EQ(fit_on_two_devices(x, options, nullptr, &get_test_device()).options.neighbours,
            NeighbourSearch::kApproximate);
  EXPECT_EQ(fit_on_two_devices(x, options, &get_test_device(), nullptr).options.neighbours,
            NeighbourSearch::kExact);
}

TEST(DeviceJob, JobLargerThanTheFreeMemoryIsRefusedBeforeAnyTransfer) {
  const backend::DeviceScope scope(&get_guarded_device());
  const GuardedDeviceState original_state = std::exchange(get_guarded_state(), {.free_bytes = 123'000'000});
  const Matrix<float> x = slice_columns(make_random_matrix(9, 50, 1), get_local_range(50)).cast<float>();
  EXPECT_THAT([&] { fit(get_world().get_handle(), x, make_fit_options(Model::kNmf, 2)); },
              testing::ThrowsMessage<InputError>(testing::ContainsRegex(
                  R"(needs about .* bytes\) of CUDA memory .* \(123000000 bytes\) are free)")));
  EXPECT_EQ(get_guarded_state().transferred_bytes, 0);
  get_guarded_state() = original_state;
}

}  // namespace
}  // namespace ispnmf::test
