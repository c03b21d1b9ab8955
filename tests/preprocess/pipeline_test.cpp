#include "preprocess/pipeline.hpp"

#include "core/array.hpp"
#include "core/grouping.hpp"
#include "matrix/validation.hpp"
#include "preprocess/step_table.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

/// Returns all preprocessed samples, without the final scaling. Collective.
Matrix<double> gather_preprocessed_samples(const preprocess::PreprocessedData<double>& data) {
  Matrix<double> local_samples = Matrix<double>::Zero(data.x.get_feature_count(), data.count_local_inputs());
  for (Index j = 0; j < data.x.get_local_block().get_column_count(); ++j) {
    data.x.get_local_block().for_each_entry(j, [&](Index feature_index, double value) {
      local_samples(feature_index, data.retained_indices[j]) = value * data.sample_scales[j];
    });
  }
  return gather_columns(local_samples);
}

TEST(PreprocessingPipeline, EveryStepReproducesTheFitFromItsSavedParameters) {
  const Matrix<double> counts = (9 * make_random_matrix(12, 30, 1, 0.4)).array().ceil();
  for (const preprocess::StepEntry& entry : preprocess::get_step_table()) {
    if (!entry.selector) continue;
    SCOPED_TRACE(entry.name);
    preprocess::PreprocessingOptions options{.preprocess = *entry.selector};
    const auto training_data =
        preprocess::preprocess_samples(get_world(), extract_local_columns<double>(counts, true), options);
    options.stored_parameters = training_data.step_parameters;
    const auto new_data = preprocess::preprocess_samples(
        get_world(), extract_local_columns<double>(counts.leftCols(7), true), options);
    EXPECT_EQ(gather_preprocessed_samples(new_data), gather_preprocessed_samples(training_data).leftCols(7));
  }
}

TEST(PreprocessingPipeline, AlignsFeaturesBeforeApplyingTheirWeights) {
  const Matrix<double> input = make_random_matrix(3, 9, 1);
  const Matrix<double> aligned_input = input(std::vector{2, 0}, Eigen::indexing::all);
  preprocess::PreprocessingOptions options{
      .preprocess = Preprocess::kTfidf, .stored_parameters = ResultData(), .alignment = {{1, -1, 0}, {1, 3}}};
  options.stored_parameters->arrays["model/feature_weights"] = make_array(std::vector{1.0, 2.0, 3.0, 4.0});
  std::string fingerprint;
  const auto data = preprocess::preprocess_samples<double>(
      get_world(), extract_local_columns<double>(input, false), options, {}, &fingerprint);
  EXPECT_TRUE(
      is_near(gather_preprocessed_samples(data), Eigen::Vector2d(2, 4).asDiagonal() * aligned_input, 1e-15));
  EXPECT_EQ(fingerprint,
            matrix::validate_matrix(get_world(), extract_local_columns<double>(aligned_input, false))
                .format_fingerprint());
  EXPECT_EQ(preprocess::bound_feature_count(options, 3), 2);
}

TEST(PreprocessingPipeline, AcceptsAllZeroInputOnlyForNewSamples) {
  const auto zeros = extract_local_columns<double>(Matrix<double>::Zero(3, 5), false);
  EXPECT_THROW(preprocess::preprocess_samples(get_world(), zeros, {}), InputError);
  EXPECT_EQ(preprocess::preprocess_samples(get_world(), zeros, {.stored_parameters = ResultData()})
                .count_empty_samples(),
            5);
}

TEST(PreprocessingPipeline, NegativeInputNeedsSupportFromTheModelAndEveryStep) {
  EXPECT_TRUE(preprocess::accepts_negative_input({.accepts_negative_data = true}));
  EXPECT_FALSE(preprocess::accepts_negative_input({.accepts_negative_data = false}));
  EXPECT_FALSE(
      preprocess::accepts_negative_input({.preprocess = Preprocess::kLog1p, .accepts_negative_data = true}));
}

/// Returns sparse counts whose features differ in mean and in dispersion.
Matrix<double> make_counts(Index feature_count, Index sample_count) {
  const Vector<double> scales = (4 * make_random_matrix(feature_count, 1, 2)).array().exp();
  return (scales.asDiagonal() * make_random_matrix(feature_count, sample_count, 1, 0.3)).array().floor();
}

Eigen::ArrayXd compute_row_variances(const Matrix<double>& x) {
  return (x.colwise() - x.rowwise().mean()).rowwise().squaredNorm() / static_cast<double>(x.cols() - 1);
}

TEST(PreprocessingPipeline, CountStepsMatchADenseReferenceAndRepeatOnNewSamples) {
  const Matrix<double> counts = make_counts(40, 50);
  std::vector<Index> cells = make_indices(50);
  std::erase_if(cells, [&](Index j) {
    const double total = counts.col(j).sum();
    return (counts.col(j).array() > 0).count() < 8 || total > 110 ||
           counts.col(j).head(2).sum() > 0.1 * total;
  });
  Matrix<double> x = counts(Eigen::indexing::all, cells);
  std::vector<Index> genes = make_indices(40);
  std::erase_if(genes, [&](Index i) { return (x.row(i).array() > 0).count() < 4 || x.row(i).sum() < 12; });
  ASSERT_LT(cells.size(), 45);
  ASSERT_LT(genes.size(), 38);
  x = x(genes, Eigen::indexing::all).eval();
  x = (100 * x * x.colwise().sum().cwiseInverse().asDiagonal()).array().log1p().eval();
  Matrix<double> expected = Matrix<double>::Zero(x.rows(), 50);
  expected(Eigen::indexing::all, cells) =
      (compute_row_variances(x).rsqrt().matrix().asDiagonal() * x).cwiseMin(3);

  for (const bool is_sparse : {false, true}) {
    preprocess::PreprocessingOptions options{.preprocess = Preprocess::kLog1p,
                                             .parameters = {{"min-genes", Index{8}},
                                                            {"max-counts", 110.0},
                                                            {"max-mito", 10.0},
                                                            {"min-cells", Index{4}},
                                                            {"min-gene-counts", 12.0},
                                                            {"library-size", 100.0},
                                                            {"scale", "sd"},
                                                            {"scale-max", 3.0}},
                                             .feature_names = {"MT-CO1", "mt-Nd1", "MTOR"}};
    const auto data = preprocess::preprocess_samples(
        get_world(), extract_local_columns<double>(counts, is_sparse), options);
    EXPECT_EQ(data.x.get_local_block().is_sparse, is_sparse);
    EXPECT_EQ(data.selection.input_features, genes);
    EXPECT_EQ(data.filtered_sample_count, 50 - std::ssize(cells));
    EXPECT_TRUE(is_near(gather_preprocessed_samples(data), expected, 1e-12));

    options.stored_parameters = data.step_parameters;
    const auto new_data = preprocess::preprocess_samples(
        get_world(), extract_local_columns<double>(counts.leftCols(9), is_sparse), options);
    EXPECT_EQ(gather_preprocessed_samples(new_data), gather_preprocessed_samples(data).leftCols(9));
  }
}

TEST(PreprocessingPipeline, LibrarySizeMedianIgnoresEmptySamples) {
  const Matrix<double> counts{{1, 0, 2, 10, 3}, {1, 0, 2, 10, 3}};
  const auto data = preprocess::preprocess_samples(get_world(), extract_local_columns<double>(counts, true),
                                                   {.parameters = {{"library-size", "median"}}});
  EXPECT_TRUE(
      is_near(gather_preprocessed_samples(data).colwise().sum(), Matrix<double>{{5, 0, 5, 5, 5}}, 1e-15));
}

TEST(PreprocessingPipeline, VariableGenesAreThoseOfHighDispersionForTheirMean) {
  // Four groups of ten features with equal means. In each, feature 3 has all of its total in one sample.
  Matrix<double> counts = make_random_matrix(40, 60, 5);
  for (Index i = 0; i < 40; ++i) {
    if (i % 10 == 3) counts.row(i) = Vector<double>::Unit(60, i);
    counts.row(i) *= std::pow(4, i / 10) / counts.row(i).mean();
  }
  preprocess::PreprocessingOptions options{.parameters = {{"variable-genes", Index{4}}}};
  const auto data =
      preprocess::preprocess_samples(get_world(), extract_local_columns<double>(counts, true), options);
  EXPECT_THAT(data.selection.input_features, testing::ElementsAre(3, 13, 23, 33));

  // New samples that have only the fit's features 3, 4 and 23, in another order.
  options.stored_parameters = data.step_parameters;
  options.alignment = {{2, 0, 1}, {3, 4, 23}};
  const auto new_data = preprocess::preprocess_samples(
      get_world(), extract_local_columns<double>(counts(std::vector{23, 3, 4}, Eigen::indexing::all), false),
      options);
  EXPECT_THAT(new_data.selection.observed_features, testing::ElementsAre(0, 2));
  EXPECT_EQ(gather_preprocessed_samples(new_data), counts(std::vector{3, 23}, Eigen::indexing::all));
}

}  // namespace
}  // namespace ispnmf::test
