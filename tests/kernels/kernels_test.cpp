#include "kernels/nearest.hpp"
#include "matrix/products.hpp"
#include "optimize/pairwise/point_block.hpp"
#include "support/mpi/reference.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

using kernels::get_active_kernels;
using kernels::OutputMode;
using kernels::PaddedMatrix;
using kernels::View;

constexpr std::array<Index, 9> kRanks{1, 3, 8, 10, 17, 32, 41, 68, 133};

template <class T>
class Kernels : public testing::Test {
 protected:
  static constexpr double kTolerance = 200 * std::numeric_limits<T>::epsilon();

  /// Calls `run_check` for each instruction set and each element of `kRanks`. The kernels do not communicate,
  /// so the elements are distributed among the processes.
  static void for_each_instruction_set_and_rank(const std::function<void(Index)>& run_check) {
    for (const std::string& name : kernels::list_instruction_sets()) {
      kernels::select_instruction_set(name);
      EXPECT_EQ(kernels::get_active_instruction_set(), name);
      for (std::size_t i = get_world().get_rank(); i < kRanks.size(); i += get_world().get_size()) {
        SCOPED_TRACE(name + ", rank " + std::to_string(kRanks[i]));
        run_check(kRanks[i]);
      }
    }
    kernels::select_instruction_set("auto");
  }

  static PaddedMatrix<T> make_padded_matrix(const Matrix<double>& values) {
    return kernels::make_padded_copy<T>(Matrix<T>(values.cast<T>()));
  }
  static Matrix<double> convert_to_double(View<const T> view) {
    return matrix::map_to_eigen(view).template cast<double>();
  }
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Kernels, Precisions, );

TYPED_TEST(Kernels, RowMinimaReturnFirstMinimumIndex) {
  using T = TypeParam;
  this->for_each_instruction_set_and_rank([&](Index rank) {
    const Matrix<double> a =
        (8 * make_random_matrix(23, rank, 1).array() - 4).round();  // rounding creates ties
    const Vector<T> offsets = (3 * make_random_matrix(rank, 1, 2)).array().round().cast<T>();
    for (const bool ignores_sign : {false, true}) {
      PaddedMatrix<T> minima(23, 2);
      kernels::find_row_minima(this->make_padded_matrix(a).get_view(), offsets.data(), ignores_sign,
                               minima.get_view());
      for (Index i = 0; i < 23; ++i) {
        const Vector<double> values =
            offsets.template cast<double>() +
            (ignores_sign ? (-a.row(i).cwiseAbs()).eval() : a.row(i).eval()).transpose();
        EXPECT_EQ(*minima.get_view().get_pointer(i, 0), values.minCoeff());
        EXPECT_EQ(*minima.get_view().get_pointer(i, 1),
                  std::min_element(values.begin(), values.end()) - values.begin());
      }
    }
  });
}

TYPED_TEST(Kernels, CopyTransposesMatrix) {
  using T = TypeParam;
  this->for_each_instruction_set_and_rank([&](Index rank) {
    const Matrix<T> source = make_random_matrix(rank, 23, 1).cast<T>();
    Matrix<T> destination(23, rank);
    get_active_kernels<T>().copy_matrix(source, View<T>(destination).get_transpose());
    EXPECT_TRUE(destination == source.transpose());
  });
}

TYPED_TEST(Kernels, DenseProductMatchesReference) {
  using T = TypeParam;
  this->for_each_instruction_set_and_rank([&](Index rank) {
    for (const auto& [inner_dimension, column_count] :
         {std::pair{0, 3}, {1, 1}, {7, 29}, {50, 47}, {1031, 13}}) {
      const Matrix<double> a = make_random_matrix(rank, inner_dimension, 1);
      const Matrix<double> b = make_random_matrix(inner_dimension, column_count, 2);
      const Matrix<T> transposed_b = b.transpose().cast<T>();
      PaddedMatrix<T> c = this->make_padded_matrix(make_random_matrix(rank, column_count, 3));
      get_active_kernels<T>().multiply_dense(this->make_padded_matrix(a).get_view(), Matrix<T>(b.cast<T>()),
                                             c.get_view(), OutputMode::kOverwrite);
      get_active_kernels<T>().multiply_dense(this->make_padded_matrix(a).get_view(),
                                             View<const T>(transposed_b).get_transpose(), c.get_view(),
                                             OutputMode::kAccumulate);
      EXPECT_TRUE(is_near(this->convert_to_double(c.get_view()), 2 * a * b, this->kTolerance));
    }
  });
}

TYPED_TEST(Kernels, SparseProductsMatchDenseReference) {
  using T = TypeParam;
  const Matrix<double> global_matrix = make_random_matrix(37, 90, 1, 0.06);
  const matrix::ColumnBlock<T> x = extract_local_columns<T>(global_matrix, true);
  const Matrix<double> local_matrix = slice_columns(global_matrix, get_local_range(90));
  this->for_each_instruction_set_and_rank([&](Index rank) {
    const Matrix<double> a = make_random_matrix(rank, 37, 2);
    PaddedMatrix<T> projection(rank, x.get_column_count());
    PaddedMatrix<T> cross_product = this->make_padded_matrix(a);
    const Matrix<double> h = make_random_matrix(rank, x.get_column_count(), 3);
    Vector<T> model_values(x.values.size());
    get_active_kernels<T>().evaluate_sparse_model(
        cross_product.get_view(), x.get_view().get_sparse_view({0, x.get_column_count()}),
        this->make_padded_matrix(h).get_view(), model_values.data());
    for (Index j = 0, e = 0; j < x.get_column_count(); ++j) {
      x.for_each_entry(j, [&](Index f, T) {
        EXPECT_NEAR(model_values[e++] / a.col(f).dot(h.col(j)), 1, this->kTolerance);
      });
    }

    get_active_kernels<T>().multiply_sparse(cross_product.get_view(),
                                            x.get_view().get_sparse_view({0, x.get_column_count()}),
                                            projection.get_view());
    get_active_kernels<T>().add_sparse_transposed_product(
        projection.get_view(), x.get_view().get_sparse_view({0, x.get_column_count()}),
        cross_product.get_view());
    EXPECT_TRUE(is_near(this->convert_to_double(projection.get_view()), a * local_matrix, this->kTolerance));
    EXPECT_TRUE(is_near(this->convert_to_double(cross_product.get_view()),
                        a + a * local_matrix * local_matrix.transpose(), this->kTolerance));
  });
}

void run_reference_descent(const Matrix<double>& gram, const Matrix<double>& b, const Matrix<double>& shift,
                           Matrix<double>& h) {
  for (Index j = 0; j < h.cols(); ++j) {
    for (Index k = 0; k < h.rows(); ++k) {
      const double curvature = gram(k, k) + shift(j);
      const double gradient = gram.col(k).dot(h.col(j)) + shift(j) * h(k, j) - b(k, j);
      if (curvature > 0) h(k, j) = std::max(0.0, h(k, j) - gradient / curvature);
    }
  }
}

TYPED_TEST(Kernels, CoordinateDescentMatchesScalarReference) {
  using T = TypeParam;
  this->for_each_instruction_set_and_rank([&](Index rank) {
    Matrix<double> w = make_random_matrix(300, rank, 1, 0.2);
    if (rank > 2) w.col(2).setZero();
    const Matrix<double> gram = w.transpose() * w;
    const Matrix<double> b = w.transpose() * make_random_matrix(300, 101, 2, 0.5);
    for (const bool is_shifted : {false, true}) {
      const Matrix<double> shift = make_random_matrix(101, 1, 3, is_shifted ? 1 : 0);
      Matrix<double> expected = 0.1 * make_random_matrix(rank, 101, 4);
      Matrix<T> h = expected.cast<T>();
      get_active_kernels<T>().run_coordinate_descent(
          kernels::SplitGram<T>(Matrix<T>(gram.cast<T>())), Matrix<T>(b.cast<T>()),
          is_shifted ? Matrix<T>(shift.cast<T>()).data() : nullptr, 2, h);
      for (int cycle = 0; cycle < 2; ++cycle) run_reference_descent(gram, b, shift, expected);
      EXPECT_TRUE(is_near(h.template cast<double>(), expected, this->kTolerance));
    }
  });
}

/// A block of points with zero-initialized accumulators.
template <class T>
struct PointFixture {
  explicit PointFixture(const Matrix<double>& points) : block{points.rows(), {}} {
    block.load_points(points.cast<T>(), Vector<T>::Zero(points.rows()));
    sums.allocate_zeros_on_device(block.count_sum_values(points.cols()));
    accumulators = block.get_accumulators(points.cols(), sums);
  }

  Matrix<double> get_forces() const {
    return matrix::map_to_eigen(accumulators.forces).template cast<double>();
  }
  Matrix<double> get_kernel_sums() const {
    return Eigen::Map<Vector<T>>(accumulators.kernel_sums, accumulators.points.column_count)
        .template cast<double>();
  }

  backend::DeviceScope cpu_scope{nullptr};
  optimize::PointBlock<T> block;
  MirroredBuffer<T> sums;
  kernels::PointAccumulators<T> accumulators;
};

TYPED_TEST(Kernels, RepulsionMatchesPairwiseReference) {
  using T = TypeParam;
  this->for_each_instruction_set_and_rank([&](Index rank) {
    for (const Index element_count : {2, 48, 101}) {
      const Matrix<double> y = make_random_matrix(rank, element_count, 1).array() - 0.5;
      const Matrix<double> w = Matrix<double>::NullaryExpr(
          element_count, element_count,
          [&](Index i, Index j) { return i == j ? 0 : 1 / (1 + (y.col(i) - y.col(j)).squaredNorm()); });
      const PointFixture<T> fixture(y);
      Vector<T> norms = Vector<T>::Constant(round_up(element_count, kernels::kPairTileSize), INFINITY);
      norms.head(element_count) = y.cast<T>().colwise().squaredNorm();
      double kernel_total = 0;
      for (std::vector<Index> tile_indices;
           std::ssize(tile_indices) * kernels::kPairTileSize < element_count;) {
        tile_indices.push_back(std::ssize(tile_indices));
        kernel_total += get_active_kernels<T>().accumulate_repulsion(
            fixture.accumulators, tile_indices.back(), fixture.accumulators, norms.data(), tile_indices);
      }
      EXPECT_NEAR(2 * kernel_total / w.sum(), 1, this->kTolerance);
      EXPECT_TRUE(is_near(fixture.get_forces(), y * w.cwiseAbs2(), this->kTolerance));
      EXPECT_TRUE(is_near(fixture.get_kernel_sums(), w.cwiseAbs2().rowwise().sum(), this->kTolerance));
    }
  });
}

TYPED_TEST(Kernels, AttractionMatchesPerEdgeReference) {
  using T = TypeParam;
  const std::vector<std::int32_t> groups{0, 1, 0, 2, 1, 1, 0, 2, 2, 0, 1};
  const kernels::EdgeGradientParameters<T> parameters{4, 0.25, 3, groups.data(), groups.data()};
  std::vector<kernels::Edge<T>> edges(150);
  for (int e = 0; e < 150; ++e) edges[e] = {e / 14, e * 7 % 9, static_cast<T>(e % 5 + 1) / 8};
  this->for_each_instruction_set_and_rank([&](Index rank) {
    const Matrix<double> y = make_random_matrix(rank, 11, 1);
    Matrix<double> expected_forces = Matrix<double>::Zero(rank, 11);
    Matrix<double> expected_kernel_sums = Matrix<double>::Zero(11, 1);
    Vector<double> expected_difference_sums = Vector<double>::Zero(rank);
    Eigen::Vector3d expected_totals = Eigen::Vector3d::Zero();
    for (const auto& [i, j, p] : edges) {
      const Vector<double> delta = y.col(i) - y.col(j);
      const double w = 1 / (1 + delta.squaredNorm());
      const double repulsion_weight = groups[i] == groups[j] ? -2 : 1;
      expected_forces.col(i) += (4 * p * w - 0.25 * repulsion_weight * w * w) * delta;
      expected_forces.col(j) -= (4 * p * w - 0.25 * repulsion_weight * w * w) * delta;
      expected_kernel_sums(i) += p * w;
      expected_kernel_sums(j) += p * w;
      expected_difference_sums += p * w * delta.cwiseAbs2();
      expected_totals += Eigen::Vector3d(-p * std::log(w), p * delta.squaredNorm(), repulsion_weight * w);
    }
    const PointFixture<T> fixture(y);
    kernels::EdgeSums sums;
    get_active_kernels<T>().accumulate_attraction(edges, parameters, fixture.accumulators,
                                                  fixture.accumulators, sums);
    EXPECT_TRUE(is_near(fixture.get_forces(), expected_forces, this->kTolerance));
    EXPECT_TRUE(is_near(fixture.get_kernel_sums(), expected_kernel_sums, this->kTolerance));
    EXPECT_TRUE(is_near(Eigen::Map<Vector<double>>(sums.squared_difference_sums.data(), rank),
                        expected_difference_sums, this->kTolerance));
    EXPECT_TRUE(is_near(Eigen::Vector3d(sums.energy_sum, sums.distance_sum, sums.kernel_sum), expected_totals,
                        this->kTolerance));
  });
}

TYPED_TEST(Kernels, DivergenceAndGradientMatchFormulas) {
  using T = TypeParam;
  using EntryArray = Eigen::Array<T, Eigen::Dynamic, 1>;
  this->for_each_instruction_set_and_rank([&](Index element_count) {
    const Eigen::ArrayXd x = make_random_matrix(element_count, 1, 1).array() + 1;
    const Eigen::ArrayXd v = make_random_matrix(element_count, 1, 2).array() / 2 + 0.1;
    const Eigen::ArrayXd w = make_random_matrix(element_count, 1, 3);
    const std::array<EntryArray, 3> typed_arrays{x.cast<T>(), v.cast<T>(), w.cast<T>()};
    for (const double beta : {0.0, 0.5, 1.0, 2.0, 3.0}) {
      const kernels::EntrySpan<T> entries{typed_arrays[0].data(), typed_arrays[1].data(),
                                          typed_arrays[2].data(), element_count};
      EntryArray negative_gradient_part(element_count);
      EntryArray positive_gradient_part(element_count);
      kernels::LossSums sums;
      get_active_kernels<T>().compute_gradient_parts(
          static_cast<T>(beta), entries, negative_gradient_part.data(), positive_gradient_part.data());
      get_active_kernels<T>().accumulate_loss(static_cast<T>(beta), entries, sums);
      EXPECT_TRUE(
          is_near(negative_gradient_part.template cast<double>(), w * x * v.pow(beta - 2), this->kTolerance));
      EXPECT_TRUE(
          is_near(positive_gradient_part.template cast<double>(), w * v.pow(beta - 1), this->kTolerance));
      EXPECT_NEAR(sums.loss / reference::compute_divergence(beta, x, v, w), 1, this->kTolerance);

      // The negative gradient part is x, the positive gradient part is w, and the quadratic term is v.
      EntryArray factor = EntryArray::Ones(element_count);
      get_active_kernels<T>().apply_multiplicative_update(
          static_cast<T>(beta), T{0.25},
          {typed_arrays[0].data(), typed_arrays[2].data(), typed_arrays[1].data(), element_count},
          factor.data());
      const Eigen::ArrayXd t = factor.template cast<double>();
      EXPECT_TRUE(
          is_near(beta == 1 ? ((v * t + w) * t).eval() : ((v + w) * t.pow(4)).eval(), x, this->kTolerance));
    }
  });
}

}  // namespace
}  // namespace ispnmf::test
