#include <format>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using Traffic = ProgramTest;

TEST_F(Traffic, SampledIterationHasFiveCollectivesAndFewerBytesOnMoreProcesses) {
  constexpr double kSampleCount = 8192;
  constexpr double kEmbeddingBytes = 8 * 4 * kSampleCount;
  constexpr double kDataBytes = 400 * 4 * kSampleCount;
  run_and_parse_summary(
      std::format("generate -o data.h5 --samples {} --features 400 --classes 24", kSampleCount));
  const auto measure_traffic = [](int process_count, int iteration_count) {
    return run_and_parse_summary(
        std::format("fit data.h5 -r 8 --pairs sampled --neighbours approximate --perplexity 10 "
                    "--threads 1 --max-iter {} -o out.h5 --overwrite",
                    iteration_count),
        process_count)["communication"];
  };
  for (const auto& [process_count, max_share] : {std::pair{4, 1.0}, {8, 0.6}}) {
    const nlohmann::json short_run = measure_traffic(process_count, 2);
    const nlohmann::json long_run = measure_traffic(process_count, 3);
    const auto get_difference = [&](const char* name) {
      return long_run["iterations"][name].get<double>() - short_run["iterations"][name].get<double>();
    };
    EXPECT_EQ(get_difference("collectives"), 5);
    EXPECT_LT(get_difference("bytes"), max_share * kEmbeddingBytes);
    EXPECT_LT(long_run["neighbours"]["bytes"].get<double>(), max_share * kDataBytes);
  }
}

}  // namespace
}  // namespace ispnmf::test
