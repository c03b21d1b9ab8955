#include <format>

#include "optimize/pairwise/repulsion.hpp"
#include "support/mpi/fitting.hpp"

// These compare the test device with the CPU, at the ranks and sizes that select each device kernel.
namespace ispnmf::test {
namespace {

template <class T>
class DeviceAgreement : public testing::Test {
 protected:
  static constexpr double kTolerance = sizeof(T) == 4 ? 2e-3 : 1e-7;

  void SetUp() override {
    if (backend::get_active_device() == nullptr) GTEST_SKIP() << "ISPNMF_TEST_DEVICE is not set";
  }

  static void expect_same_fit(const Matrix<double>& x, FitOptions options, bool is_sparse) {
    SCOPED_TRACE(std::format("rank {}, sparse {}", options.rank, is_sparse));
    options.init = Init::kGiven;
    const FitExtras<double> extras{make_random_matrix(x.rows(), options.rank, 3),
                                   make_random_matrix(options.rank, x.cols(), 4) / options.rank,
                                   {},
                                   {}};
    const auto fit_on_device = [&](const backend::Device* device) {
      const backend::DeviceScope scope(device);
      return fit_global_matrix<T>(x, options, is_sparse, extras);
    };
    const Factorization<double> expected = fit_on_device(nullptr);
    const Factorization<double> actual = fit_on_device(&get_test_device());
    EXPECT_THAT(actual.history.objective,
                testing::Pointwise(testing::DoubleNear(kTolerance), expected.history.objective));
    EXPECT_TRUE(is_near(actual.w * actual.h, expected.w * expected.h, 10 * kTolerance));
    EXPECT_TRUE(fit_on_device(&get_test_device()).h == actual.h) << "a repeated fit has other bits";
  }
};
using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(DeviceAgreement, Precisions);

TYPED_TEST(DeviceAgreement, PlainNmf) {
  for (const Index feature_count : {141, 256}) {
    const Matrix<double> x = make_random_matrix(feature_count, 2311, 1, 0.3);
    for (const Index rank : {1, 20, 32, 45, 130}) {
      for (const double loss : {kFrobenius, kKullbackLeibler}) {
        FitOptions options = make_fit_options(Model::kNmf, rank, 3);
        options.loss = loss;
        this->expect_same_fit(x, options, /*is_sparse=*/false);
        if (feature_count < 256) this->expect_same_fit(x, options, /*is_sparse=*/true);
      }
    }
  }
}

TYPED_TEST(DeviceAgreement, StructurePreservingModel) {
  const Matrix<double> x = make_grouped_samples(75, 1203, 6, 1);
  for (const Index rank : {2, 32, 45, 70}) {
    for (const Pairs pairs : {Pairs::kExact, Pairs::kSampled}) {
      FitOptions options = make_fit_options(Model::kIsp, rank, 3);
      options.pairs = pairs;
      this->expect_same_fit(x, options, /*is_sparse=*/rank == 2);
    }
  }
}

TEST(DeviceAccuracy, RepulsionOfAWideEmbeddingIsWithinOnePercentOfDoublePrecision) {
  constexpr Index kPointCount = 700;
  for (const Index rank : {5, 32, 50, 70}) {
    // Clusters with a diameter of about 4, at a radius of about 200.
    Matrix<double> y = 10 * make_random_matrix(rank, kPointCount, 1);
    const Matrix<double> centres = 700 * (make_random_matrix(rank, 7, 2).array() - 0.5);
    for (Index j = 0; j < kPointCount; ++j) y.col(j) += centres.col(j % 7);
    y = (y / std::sqrt(rank)).cast<float>().cast<double>();
    Matrix<double> expected = Matrix<double>::Zero(rank, kPointCount);
    double expected_z = -kPointCount;
    for (Index i = 0; i < kPointCount; ++i) {
      for (Index j = 0; j < kPointCount; ++j) {
        const double w = 1 / (1 + (y.col(i) - y.col(j)).squaredNorm());
        expected.col(i) += w * w * (y.col(i) - y.col(j));
        expected_z += w;
      }
    }

    const backend::DeviceScope scope(&get_test_device());
    optimize::PointBlock<float> points{rank, {}};
    points.load_points(slice_columns(y, get_local_range(kPointCount)).cast<float>(),
                       Vector<float>::Zero(rank));
    MirroredMatrix<float> repulsion;
    const double z =
        optimize::compute_exact_repulsion(get_world(), make_uneven_partition(kPointCount), points, repulsion);
    EXPECT_NEAR(get_world().reduce_sum(z) / expected_z, 1, 1e-3) << rank;
    EXPECT_LT((gather_columns(repulsion.read_on_host().cast<double>()) - expected).norm(),
              0.01 * expected.norm())
        << rank;
  }
}

}  // namespace
}  // namespace ispnmf::test
