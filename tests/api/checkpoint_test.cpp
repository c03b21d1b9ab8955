#include <ranges>

#include "ispnmf/fit.hpp"
#include "ispnmf/subspace.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// Requests a stop on the last process after `step_count` steps, and records the phases.
class StopAfterSteps final : public EventHandler {
 public:
  explicit StopAfterSteps(Index step_count) : remaining_step_count_(step_count) {}

  void handle_phase_start(std::string_view phase) override { phases.emplace_back(phase); }
  void handle_progress(std::string_view /*phase*/, const Progress& /*progress*/) override {
    --remaining_step_count_;
  }
  bool is_stop_requested() override {
    return remaining_step_count_ == 0 && get_world().get_rank() == get_world().get_size() - 1;
  }

  std::vector<std::string> phases;

 private:
  Index remaining_step_count_;
};

Matrix<float> make_checkpoint_samples() {
  Matrix<double> x = make_grouped_samples(70, 1100, 4, 1);
  x.col(0).setZero();
  x.middleCols(500, 3).setZero();
  return slice_columns(x, get_local_range(x.cols())).cast<float>();
}

TEST(Checkpoint, RepeatedlyInterruptedFitIsBitwiseEqualToAnUninterruptedFit) {
  const Matrix<float> x = make_checkpoint_samples();
  std::vector<FitOptions> cases(8);
  cases[0].model = Model::kNmf;
  cases[1].init = Init::kRandom;
  cases[2].pairs = Pairs::kSampled;
  cases[2].neighbours = NeighbourSearch::kApproximate;
  cases[3].solver = "fgd";
  cases[4].loss = kKullbackLeibler;
  cases[5].model = Model::kPca;
  cases[6].model = cases[7].model = Model::kNmf;
  cases[6].solver = "pg-lm";
  cases[7].penalties = {{"graph", 1}};
  for (auto&& [case_index, options] : std::views::enumerate(cases)) {
    options.rank = 3;
    options.clusters = 3;
    options.max_iter = 15;
    options.normalize = Normalize::kL2;
    const Factorization<float> expected = fit(get_world().get_handle(), x, options);

    const SharedDirectory directory;
    Factorization<float> actual;
    int restart_count = 0;
    while (actual.w.size() == 0) {
      StopAfterSteps handler(get_world().get_size() + case_index / 3);
      try {
        actual = fit(get_world().get_handle(), x, options, {},
                     {.output = directory / "out.h5", .event_handler = &handler});
      } catch (const InterruptedError&) {
        ++restart_count;
      }
    }
    EXPECT_GE(restart_count, 4);
    EXPECT_EQ(actual.history.objective, expected.history.objective);
    EXPECT_EQ(actual.clusters, expected.clusters);
    EXPECT_EQ(actual.neighbour_recall, expected.neighbour_recall);
    EXPECT_TRUE(actual.w == expected.w && actual.h == expected.h && actual.centres == expected.centres);
  }
}

TEST(Checkpoint, FinishedJobIsLoadedWithTheCallersPartition) {
  const Matrix<float> x = make_checkpoint_samples();
  const SharedDirectory directory;
  FitOptions options;
  options.rank = options.clusters = 3;
  options.max_iter = 5;
  const Factorization<float> expected =
      fit(get_world().get_handle(), x, options, {}, {.output = directory / "fit.h5"});
  StopAfterSteps handler(1);
  const Factorization<float> actual = fit(get_world().get_handle(), x, options, {},
                                          {.output = directory / "fit.h5", .event_handler = &handler});
  EXPECT_THAT(handler.phases, testing::ElementsAre("read"));
  EXPECT_TRUE(actual.w == expected.w && actual.h == expected.h && actual.products == expected.products);
  EXPECT_EQ(actual.clusters, expected.clusters);

  SubspaceOptions subspace_options;
  subspace_options.clusters = 4;
  subspace_options.max_iter = 3;
  const auto run_clustering = [&] {
    return cluster_subspaces(get_world().get_handle(), x, subspace_options,
                             {.output = directory / "subspace.h5"});
  };
  const SubspaceClustering<float> expected_clustering = run_clustering();
  EXPECT_EQ(run_clustering().outlier_score, expected_clustering.outlier_score);
}

TEST(Checkpoint, ChangedWeightsMakeAnotherJob) {
  const Matrix<float> x = make_checkpoint_samples();
  const SharedDirectory directory;
  FitOptions options;
  options.model = Model::kNmf;
  options.rank = 2;
  options.max_iter = 2;
  FitExtras<float> extras;
  extras.weights.assign(x.size(), 1);
  const auto run_fit = [&] {
    fit(get_world().get_handle(), x, options, extras, {.output = directory / "fit.h5"});
  };
  run_fit();
  run_fit();
  if (get_world().get_rank() == get_world().get_size() - 1) extras.weights.back() = 0.5;
  EXPECT_THAT(run_fit, testing::ThrowsMessage<InputError>(testing::HasSubstr("--weights was")));
}

TEST(Cancellation, StopsAllProcessesWithoutAnOutput) {
  FitOptions options;
  options.rank = 3;
  const auto run_fit = [&](const ExecutionOptions& execution) {
    fit(get_world().get_handle(), make_checkpoint_samples(), options, {}, execution);
  };
  StopAfterSteps handler(2);
  EXPECT_THAT([&] { run_fit({.event_handler = &handler}); },
              testing::ThrowsMessage<InterruptedError>(testing::StrEq("stopped on request")));
  EXPECT_THAT([&] { run_fit({.time_limit = 1e-6}); },
              testing::ThrowsMessage<InterruptedError>(testing::HasSubstr("time limit")));
}

}  // namespace
}  // namespace ispnmf::test
