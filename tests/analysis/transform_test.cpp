#include "ispnmf/transform.hpp"

#include "analysis/classify.hpp"
#include "analysis/name_alignment.hpp"
#include "analysis/project.hpp"
#include "analysis/retrieval.hpp"
#include "cluster/cell_search.hpp"
#include "core/grouping.hpp"
#include "support/mpi/fitting.hpp"

namespace ispnmf::test {
namespace {

Matrix<double> extract_local_block(const Matrix<double>& global_x) {
  return slice_columns(global_x, get_local_range(global_x.cols()));
}

Factorization<double> fit_model(const Matrix<double>& global_x, const FitOptions& options) {
  return fit(get_world().get_handle(), extract_local_block(global_x), options);
}

Matrix<double> compute_coefficients(const Factorization<double>& model, const Matrix<double>& global_x) {
  return gather_columns(transform(get_world().get_handle(), model, extract_local_block(global_x)).h);
}

/// Returns the options of one model of each kind, keyed by a name for failure messages.
std::map<std::string, FitOptions> list_model_kinds() {
  std::map<std::string, FitOptions> options_by_kind;
  for (const char* name : {"plain", "kl", "is", "tfidf", "l1", "ridge", "kl-l1"})
    options_by_kind[name] = make_fit_options(Model::kNmf, 3);
  options_by_kind["kl"].loss = options_by_kind["kl-l1"].loss = kKullbackLeibler;
  options_by_kind["is"].loss = kItakuraSaito;
  options_by_kind["tfidf"].preprocess = Preprocess::kTfidf;
  options_by_kind["tfidf"].normalize = Normalize::kL2;
  options_by_kind["l1"].penalties["l1-h"] = options_by_kind["kl-l1"].penalties["l1-h"] = 0.2;
  options_by_kind["ridge"].penalties["l2"] = 0.2;
  options_by_kind["semi"] = make_fit_options(Model::kSemi, 3);
  options_by_kind["svd"] = make_fit_options(Model::kSvd, 3);
  options_by_kind["pca"] = make_fit_options(Model::kPca, 3);
  for (auto& [name, options] : options_by_kind) options.tol = 1e-9;
  return options_by_kind;
}

Matrix<double> make_test_samples(const std::string& kind, Index sample_count, int seed) {
  const double density = kind == "tfidf" ? 0.5 : 1;
  return 300 * (make_random_matrix(20, 3, 9, density) * make_random_matrix(3, sample_count, seed, density) +
                0.1 * make_random_matrix(20, sample_count, seed + 1, density));
}

TEST(Transform, ReproducesTrainingCoefficients) {
  for (const auto& [kind, options] : list_model_kinds()) {
    const Matrix<double> x = make_test_samples(kind, 50, 1);
    const Factorization<double> model = fit_model(x, options);
    // Multiplicative updates stop before convergence.
    const double tolerance = options.loss == kFrobenius ? 0.02 : 0.06;
    const Projection<double> projection = transform(get_world().get_handle(), model, extract_local_block(x));
    EXPECT_TRUE(is_near(gather_columns(projection.h), gather_columns(model.h), tolerance)) << kind;
    EXPECT_TRUE(is_near(gather_columns(projection.embedding), gather_columns(model.embedding), tolerance))
        << kind;
    EXPECT_NEAR(projection.relative_error, model.history.relative_error.back(), 1e-3) << kind;
  }
}

TEST(Transform, CoefficientsAreIndependentOfBatchAndStorageFormat) {
  auto options_by_kind = list_model_kinds();
  options_by_kind["isp"] = make_fit_options(Model::kIsp, 3);
  for (const auto& [kind, options] : options_by_kind) {
    const Factorization<double> model = fit_model(make_test_samples(kind, 50, 1), options);
    Matrix<double> new_samples = make_test_samples(kind, 9, 5);
    new_samples.col(2) *= 1000;
    const Matrix<double> batch_coefficients = compute_coefficients(model, new_samples);
    EXPECT_TRUE(is_near(compute_coefficients(model, new_samples.col(4)), batch_coefficients.col(4), 1e-9))
        << kind;
    if (kind == "is") continue;  // the Itakura-Saito loss rejects sparse input
    EXPECT_TRUE(is_near(
        gather_columns(
            transform(get_world().get_handle(), model, extract_local_block(new_samples).sparseView()).h),
        batch_coefficients, 1e-9))
        << kind;
  }
}

TEST(Transform, LeastSquaresIsSolvedExactly) {
  const Factorization<double> model =
      fit_model(make_random_matrix(20, 50, 1), make_fit_options(Model::kNmf, 8));
  const Matrix<double> new_samples = make_random_matrix(20, 30, 2, 0.3);
  const Matrix<double> h = compute_coefficients(model, new_samples);
  const Matrix<double> gradient = model.w.transpose() * (model.w * h - new_samples);
  EXPECT_GT((h.array() == 0).count(), 20);
  EXPECT_LT(h.cwiseMin(gradient).cwiseAbs().maxCoeff(), 1e-9);
}

TEST(Transform, MaskedLeastSquaresIsSolvedExactly) {
  const Matrix<double> new_samples = make_random_matrix(20, 30, 2, 0.6);
  const Eigen::ArrayXXd observed_mask = (new_samples.array() > 0).cast<double>();
  Factorization<double> model = fit_model(make_random_matrix(20, 50, 1), make_fit_options(Model::kNmf, 6));
  model.options.missing = Missing::kNan;
  const Matrix<double> h = compute_coefficients(model, (observed_mask > 0).select(new_samples, std::nan("")));
  const Matrix<double> gradient =
      model.w.transpose() * (observed_mask * (model.w * h - new_samples).array()).matrix();
  EXPECT_LT(h.cwiseMin(gradient).cwiseAbs().maxCoeff(), 1e-9);
  model.options.missing = Missing::kAbsent;
  EXPECT_TRUE(is_near(
      gather_columns(
          transform(get_world().get_handle(), model, extract_local_block(new_samples).sparseView()).h),
      h, 1e-8));
}

TEST(Transform, AssignsNewSamplesToCorrectClustersForEveryClusterer) {
  const Matrix<double> global_x = make_grouped_samples(30, 160, 4, 1);
  for (const Model kind : {Model::kIsp, Model::kNmf}) {
    for (const Clusterer method :
         {Clusterer::kKmeans, Clusterer::kLinkage, Clusterer::kNcut, Clusterer::kStrongest}) {
      FitOptions options = make_fit_options(kind, 4);
      options.clusters = 4;
      options.clusterer = method;
      const Factorization<double> model = fit_model(global_x.leftCols(80), options);
      const Projection<double> new_samples =
          transform(get_world().get_handle(), model, extract_local_block(global_x.rightCols(80)));
      EXPECT_EQ(new_samples.clusters, model.clusters);
    }
  }
}

TEST(Transform, LossExcludesUnobservedFeatures) {
  const Matrix<double> exact_values = make_random_matrix(20, 3, 9, 0.6) * make_random_matrix(3, 60, 2, 0.7);
  std::vector<Index> observed_features = make_indices(20);
  std::erase_if(observed_features, [](Index feature_index) { return feature_index % 3 == 0; });
  for (const Model kind : {Model::kNmf, Model::kIsp, Model::kPca}) {
    FitOptions options = make_fit_options(kind, 3);
    if (kind == Model::kIsp) options.lambda = 1e-6;
    if (kind == Model::kNmf) options.normalize = Normalize::kL2;
    const Factorization<double> model = fit_model(exact_values, options);
    const auto data = preprocess::preprocess_samples(
        get_world(),
        extract_local_columns<double>(exact_values(observed_features, Eigen::indexing::all), false),
        analysis::make_preprocessing_options(
            model, {make_indices(std::ssize(observed_features)), observed_features}, false));
    Observer null_observer;
    const Projection<double> partial_projection =
        analysis::project_samples(model, data, observed_features, null_observer);
    EXPECT_TRUE(is_near(gather_columns(partial_projection.h), gather_columns(model.h), 0.01));
    EXPECT_TRUE(is_near(gather_columns(partial_projection.embedding), gather_columns(model.embedding), 0.01));
  }
}

TEST(Transform, RejectsMismatchedFeatureCount) {
  const Factorization<double> model =
      fit_model(make_random_matrix(8, 9, 1), make_fit_options(Model::kNmf, 2));
  EXPECT_THAT(
      [&] { compute_coefficients(model, make_random_matrix(7, 9, 1)); },
      testing::ThrowsMessage<InputError>(testing::HasSubstr("it has 7 features and the model has 8")));
}

TEST(Features, PrefersExactMatchesAndRejectsRepeatedNames) {
  using Names = std::vector<std::string>;
  const auto match_names = [](const Names& names, const Names& reference_names) {
    return analysis::align_axes("feature", {"new", names, std::ssize(names)},
                                {"old", reference_names, std::ssize(reference_names)},
                                analysis::Coverage::kAny)
        .reference_indices;
  };
  EXPECT_THAT(match_names({"c", "a", "d"}, {"a", "b", "c"}), testing::ElementsAre(2, 0, -1));
  EXPECT_THAT(match_names({"A", "a", " B"}, {"x", "a", "b", "x"}), testing::ElementsAre(-1, 1, 2));
  EXPECT_THAT(match_names({"x", "a", "x"}, {"x", "a", "x"}), testing::ElementsAre(0, 1, 2));
  EXPECT_THROW(match_names({"x", "x", "a"}, {"x", "a", "x"}), InputError);
  EXPECT_THROW(match_names({"x", "x"}, {"x", "a"}), InputError);
}

TEST(Classify, WeightsVotesByInverseFourthPowerOfDistance) {
  const Matrix<double> training_points = make_random_matrix(3, 70, 1);
  const Matrix<double> queries = make_random_matrix(3, 40, 2);
  std::vector<std::int32_t> classes(70);
  for (int j = 0; j < 70; ++j) classes[j] = j % 4 - 1;
  const Range local_range = get_local_range(70);
  Observer null_observer;
  const auto actual =
      analysis::classify_samples(get_world(), extract_local_block(training_points),
                                 std::span(classes).subspan(local_range.first, local_range.count),
                                 extract_local_block(queries), 1000, null_observer);
  for (Index query_index = 0; query_index < std::ssize(actual); ++query_index) {
    Eigen::Vector3d votes = Eigen::Vector3d::Zero();
    for (int j = 0; j < 70; ++j) {
      if (classes[j] >= 0)
        votes[classes[j]] += std::pow(
            (training_points.col(j) - queries.col(get_local_range(40).first + query_index)).norm(), -4);
    }
    EXPECT_EQ(votes[actual[query_index]], votes.maxCoeff());
  }
}

TEST(Classify, ApproximateSearchHasHighRecall) {
  const auto references = distribute_matrix<float>(make_random_matrix(6, 31000, 1));
  const auto queries = distribute_matrix<float>(make_random_matrix(6, 300, 2));
  Observer null_observer;
  const auto exact_values = graph::find_nearest_references(
      references, queries, 1,
      graph::SearchCells::make_exhaustive_cells(31000, references.get_local_samples()), null_observer, "");
  const auto actual = cluster::find_reference_neighbours(references, queries, 1, null_observer, "");
  EXPECT_GE(get_world().reduce_sum((actual.ids.array() == exact_values.ids.array()).count()), 280);
}

TEST(Retrieval, SortsByCosineWithReconstruction) {
  Matrix<double> x = make_random_matrix(15, 40, 1, 0.5);
  x.col(7).setZero();
  const Matrix<double> queries = make_random_matrix(15, 5, 2, 0.4);
  for (const Model kind : {Model::kNmf, Model::kIsp, Model::kSvd, Model::kPca}) {
    const Factorization<double> model = fit_model(x, make_fit_options(kind, 4));
    Matrix<double> documents = model.w * gather_columns(model.h);
    if (kind == Model::kPca) documents.colwise() += model.mean;
    const analysis::SearchHits hits =
        analysis::retrieve_documents(model, distribute_matrix<double>(queries, true), 99);
    for (Index query_index = 0; query_index < hits.documents.cols(); ++query_index) {
      const Vector<double> query = queries.col(get_local_range(5).first + query_index).normalized();
      EXPECT_THAT(std::vector(hits.documents.col(query_index).begin(), hits.documents.col(query_index).end()),
                  testing::UnorderedElementsAreArray(make_indices(40)));
      EXPECT_TRUE(std::is_sorted(hits.cosines.col(query_index).begin(), hits.cosines.col(query_index).end(),
                                 std::greater()));
      for (Index hit_index = 0; hit_index < 40; ++hit_index)
        EXPECT_NEAR(hits.cosines(hit_index, query_index),
                    query.dot(documents.col(hits.documents(hit_index, query_index)).normalized()), 1e-9);
    }
  }
}

}  // namespace
}  // namespace ispnmf::test
