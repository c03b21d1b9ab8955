#include <algorithm>
#include <regex>
#include <sstream>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

/// The directories of src, from the top down. A directory includes only itself and those after it.
const std::vector<std::string> kLayers{"cli",      "api",        "report",  "io",       "text",
                                       "workflow", "analysis",   "models",  "optimize", "cluster",
                                       "graph",    "preprocess", "cuda",    "cpu",      "matrix",
                                       "parallel", "backend",    "kernels", "core"};

/// Each pattern may occur only under its path prefixes.
const std::vector<std::pair<std::string, std::vector<std::string>>> kRestrictedPatterns{
    {R"(<boost/program_options|<iostream>|<print>|<csignal>|\bstd(out|err)\b|SLURM_JOB)", {"cli/"}},
    {"<nlohmann/", {"cli/", "io/documents/"}},
    {R"(<unicode/|<libstemmer)", {"text/"}},
    {R"(<hdf5\.h>|\bH5[A-Z]+[a-z_0-9]*\()", {"io/"}},
    {R"(#include "(io|report|text)/)", {"api/files/", "report/", "io/", "text/"}},
    {R"(<mpi\.h>|<omp\.h>|\bMPI_[A-Z][a-z_]+\()", {"parallel/"}},
    {R"(MPI_(Init|Init_thread|Finalize|Abort)\(|_Exit\(|setenv\()", {"parallel/runtime.cpp"}},
    {R"(initialize_mpi|finalize_mpi|abort_processes)", {"parallel/runtime.", "api/runtime.cpp"}},
    {"<hwy/", {"kernels/"}},
    {R"(<cu(da|b|blas)[_/]|__global__|__device__)", {"cuda/"}},
    {R"([=!]= Model::k)", {}}};

/// Calls `check_line(path relative to directory, line)` for each line of each file under `directory`.
template <class Function>
void for_each_source_line(const std::filesystem::path& directory, const Function& check_line) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (!entry.is_regular_file()) continue;
    std::istringstream lines(read_file(entry.path()));
    for (std::string line; std::getline(lines, line);)
      check_line(entry.path().lexically_relative(directory).string(), line);
  }
}

/// Returns the first directory in the path of a quoted include, or an empty string for any other line.
std::string get_included_layer(const std::string& line) {
  constexpr std::string_view kPrefix = "#include \"";
  return line.starts_with(kPrefix) ? line.substr(kPrefix.size(), line.find('/') - kPrefix.size()) : "";
}

TEST(Layers, DirectoryIncludesOnlyLowerLayers) {
  for_each_source_line(ISPNMF_SOURCE "/src", [](const std::string& path, const std::string& line) {
    const auto layer = std::ranges::find(kLayers, path.substr(0, path.find('/')));
    ASSERT_NE(layer, kLayers.end()) << path;
    const std::string included_layer = get_included_layer(line);
    if (included_layer.empty() || included_layer == "ispnmf") return;
    // A front end includes only the headers in its directory and the public headers.
    const auto allowed_end = *layer == "cli" ? layer + 1 : kLayers.end();
    EXPECT_TRUE(std::ranges::contains(layer, allowed_end, included_layer)) << path << ": " << line;
  });
}

TEST(Layers, RestrictedDependenciesStayInTheirDirectories) {
  for (const auto& [pattern, prefixes] : kRestrictedPatterns) {
    const std::regex regex(pattern);
    for_each_source_line(ISPNMF_SOURCE "/src", [&](const std::string& path, const std::string& line) {
      if (std::ranges::any_of(prefixes, [&](const std::string& prefix) { return path.starts_with(prefix); }))
        return;
      EXPECT_FALSE(std::regex_search(line, regex)) << path << ": " << line;
    });
  }
}

TEST(Layers, PublicHeadersIncludeNoPrivateHeader) {
  for_each_source_line(ISPNMF_SOURCE "/include", [](const std::string& path, const std::string& line) {
    EXPECT_THAT(get_included_layer(line), testing::AnyOf("", "ispnmf")) << path;
  });
}

}  // namespace
}  // namespace ispnmf::test
