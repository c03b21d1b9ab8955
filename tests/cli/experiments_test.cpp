#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using Experiments = ProgramTest;

ProcessResult run_script(const std::string& environment_variables, const std::string& script) {
  return run_shell("ISPNMF='" ISPNMF_PROGRAM "' " + environment_variables + " '" ISPNMF_SOURCE "'/jobs/" +
                   script);
}

TEST_F(Experiments, ThesisScriptPrintsTablesAndWritesReports) {
  run_and_parse_summary("generate -o 'some faces.h5' --samples 60 --features 36 --classes 3");
  const ProcessResult result =
      run_script("SEEDS=2 ITERATIONS=9", "experiments.sh 'the results' 'some faces.h5'");
  ASSERT_EQ(result.exit_code, 0) << result.standard_error;
  EXPECT_THAT(result.standard_output,
              testing::ContainsRegex(R"(some faces.h5 \|( [0-9.]+ / [0-9.]+ \|){5})"));
  EXPECT_THAT(result.standard_output, testing::ContainsRegex(R"(some faces.h5 \|( [0-9.]+ \|){4})"));
  EXPECT_THAT(read_file("the results/some faces.h5/models.html"), HasSubstr("Basis images"));
  EXPECT_EQ(
      run_script("SEEDS=2 ITERATIONS=9", "experiments.sh 'the results' 'some faces.h5'").standard_output,
      result.standard_output);
  EXPECT_EQ(run_script("", "experiments.sh 'the results' absent.mat").exit_code, 2);
}

TEST_F(Experiments, RetrievalScriptComputesMeanAveragePrecision) {
  write_file("notes.csv", "title,sun,rain,snow\na,3,0,0\nb,0,2,0\nc,1,1,0\nd,0,0,4\n");
  write_file("queries.txt", "sun\nsnow\nrain\n");
  write_file("relevance.csv", "query,document\r\n0,0\r\n0,2\r\n\r\n2,2\r\n");  // average precisions 1 and 1/2
  const ProcessResult result = run_script("RANKS=2", "retrieval.sh out notes.csv queries.txt relevance.csv");
  ASSERT_EQ(result.exit_code, 0) << result.standard_error;
  EXPECT_THAT(result.standard_output, HasSubstr("the words alone | | 0.750 |"));
}

}  // namespace
}  // namespace ispnmf::test
