#include <format>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class PythonFiles : public ProgramTest {
 protected:
  static void run_python_tests(const std::string& script_name) {
    const char* python = std::getenv("ISPNMF_PYTHON");
    if (python == nullptr)
      GTEST_SKIP() << "set ISPNMF_PYTHON to a Python with anndata, h5py, pandas and SciPy";
    const ProcessResult result =
        run_shell(std::format("'{}' '{}/tests/python/{}' '{}' '{}'", python, ISPNMF_SOURCE, script_name,
                              ISPNMF_PROGRAM, ISPNMF_MPIRUN));
    EXPECT_EQ(result.exit_code, 0) << result.standard_error;
  }
};

TEST_F(PythonFiles, CubesAreReadAsPixelsAndWrittenAsMaps) {
  run_python_tests("cubes.py");
}

TEST_F(PythonFiles, AnnDataReadsAnAnnotatedCopy) {
  run_python_tests("annotated_copy.py");
}

}  // namespace
}  // namespace ispnmf::test
