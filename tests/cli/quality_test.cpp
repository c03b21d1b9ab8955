#include <format>

#include <numeric>

#include "core/random.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

/// Checks clustering quality with default options on public image datasets. The rank and the cluster count
/// equal the class count, and the samples are shuffled.
class Quality : public ProgramTest {
 protected:
  static void expect_min_scores(const std::string& dataset_name, int class_count, double min_accuracy,
                                double min_nmi) {
    ISPNMF_NEEDS_DATA(path, dataset_name + ".h5");
    const Matrix<double> x = read_dataset(path, "X");
    const Vector<double> labels = read_dataset(path, "labels");

    constexpr int kSeedCount = 5;
    Eigen::Vector4d mean_metrics = Eigen::Vector4d::Zero();
    for (int seed = 0; seed < kSeedCount; ++seed) {
      std::vector<Index> permutation(x.rows());
      std::iota(permutation.begin(), permutation.end(), 0);
      std::ranges::sort(permutation, {},
                        [rng = Random(seed, RandomStreamId::kGroups)](Index j) { return rng.draw_bits(j); });
      const Vector<double> shuffled_labels = labels(permutation);
      write_dense_matrix("data.h5", x(permutation, Eigen::indexing::all),
                         {{"labels", std::vector<double>(shuffled_labels.begin(), shuffled_labels.end())}});
      const std::string command =
          std::format("fit data.h5 -r {0} --clusters {0} --labels labels --seed {1} -o out.h5 --overwrite",
                      class_count, seed);
      const auto isp_summary = run_and_parse_summary(command);
      const auto nmf_summary = run_and_parse_summary(command + " --model nmf --normalize l2");
      mean_metrics += Eigen::Vector4d(isp_summary["accuracy"], isp_summary["nmi"],
                                      isp_summary["relative_error"], nmf_summary["relative_error"]) /
                      kSeedCount;
    }
    std::cout << std::format("{}: accuracy {:.1f}, NMI {:.1f}, error {:.3f} against plain NMF's {:.3f}\n",
                             dataset_name, 100 * mean_metrics[0], 100 * mean_metrics[1], mean_metrics[2],
                             mean_metrics[3]);
    EXPECT_GE(100 * mean_metrics[0], min_accuracy);
    EXPECT_GE(100 * mean_metrics[1], min_nmi);
    EXPECT_LE(mean_metrics[2], 2 * mean_metrics[3]);
  }
};

TEST_F(Quality, MeetsScoreThresholdsOnCoil20) {
  expect_min_scores("coil20", 20, 85, 93);
}

TEST_F(Quality, MeetsScoreThresholdsOnPie) {
  expect_min_scores("pie", 68, 83, 93);
}

TEST_F(Quality, MeetsScoreThresholdsOnOrl) {
  expect_min_scores("orl", 40, 65, 82);
}

TEST_F(Quality, MeetsScoreThresholdsOnYale) {
  expect_min_scores("yale", 15, 42, 50);
}

TEST_F(Quality, MeetsAccuracyThresholdOnTdt2) {
  ISPNMF_NEEDS_DATA(path, "tdt2.h5");
  const auto summary = run_and_parse_summary(
      std::format("fit {} -r 30 --clusters 30 --preprocess tfidf --labels labels -o out.h5", path));
  EXPECT_GE(summary["accuracy"], 0.90);
}

}  // namespace
}  // namespace ispnmf::test
