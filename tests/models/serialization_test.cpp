#include "models/serialization.hpp"

#include "core/array.hpp"
#include "models/fit_options.hpp"
#include "models/model_table.hpp"
#include "models/subspace/method_table.hpp"
#include "models/subspace/options.hpp"
#include "models/subspace/options_for_tests.hpp"
#include "models/subspace/reference_admm.hpp"
#include "models/subspace/serialization.hpp"
#include "support/mpi/fitting.hpp"

namespace ispnmf::test {
namespace {

Factorization<double> fit_clustered_model(Model model_id) {
  FitOptions options = make_fit_options(model_id, 3, 4);
  options.preprocess = Preprocess::kTfidf;
  options.clusters = 2;
  options.clusterer = Clusterer::kKmeans;
  return fit(get_world().get_handle(),
             Matrix<double>(slice_columns(make_random_matrix(10, 40, 1, 0.6), get_local_range(40))), options);
}

ResultData encode_with_identity(const Factorization<double>& model) {
  ResultData result = models::encode_model(model);
  result.attributes["options"].merge(models::encode_fit_identity(model.options));
  return result;
}

void expect_equal_results(const ResultData& actual, const ResultData& expected) {
  EXPECT_EQ(actual.attributes, expected.attributes);
  EXPECT_EQ(actual.arrays.size(), expected.arrays.size());
  for (const std::string& name : expected.arrays | std::views::keys) {
    Matrix<double> actual_values;
    Matrix<double> expected_values;
    ASSERT_TRUE(load_array(actual, name, actual_values) && load_array(expected, name, expected_values))
        << name;
    EXPECT_EQ(actual_values, expected_values) << name;
  }
}

TEST(ModelSerialization, RoundTripPreservesEveryModel) {
  for (const models::ModelEntry& entry : models::get_model_table()) {
    SCOPED_TRACE(entry.name);
    Factorization<double> model = fit_clustered_model(entry.id);
    model.model_data.arrays["model/offsets"] = make_array(std::vector{1.0, 2.0});
    model.model_data.attributes["model"]["offset_unit"] = "metre";
    const ResultData result = encode_with_identity(model);
    const Factorization<double> decoded_model = models::decode_model<double>(result);
    EXPECT_EQ(decoded_model.w, model.w);
    EXPECT_EQ(decoded_model.feature_weights, model.feature_weights);
    EXPECT_EQ(decoded_model.model_data.attributes, model.model_data.attributes);
    expect_equal_results(encode_with_identity(decoded_model), result);
    for (const auto& [name, array] : result.arrays)
      EXPECT_EQ(models::get_model_array_distribution(name), array.distribution) << name;
  }
  EXPECT_FALSE(models::get_model_array_distribution("model/state/fit/W"));
  EXPECT_FALSE(models::get_model_array_distribution("examples/X"));
}

TEST(ModelSerialization, RejectsMissingMisshapenAndNonFiniteArrays) {
  const ResultData valid_result = encode_with_identity(fit_clustered_model(Model::kIsp));
  const auto expect_decode_error = [](const ResultData& result, const std::string& message) {
    EXPECT_THAT([&] { models::decode_model<double>(result); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(message)));
  };
  for (const std::string name : {"W", "embedding", "clusters", "model/scales", "model/centres",
                                 "model/products", "model/feature_weights"}) {
    ResultData result = valid_result;
    result.arrays.erase(name);
    expect_decode_error(result, "/" + name + " is missing");
  }
  ResultData result = valid_result;
  result.arrays["model/scales"] = make_array(std::vector{1.0, 2.0});
  expect_decode_error(result, "/model/scales has shape 2 x 1, expected 3 x 1");
  result = valid_result;
  result.arrays["W"] = make_array(Matrix<double>::Constant(3, 10, NAN).eval());
  expect_decode_error(result, "not finite");
}

TEST(ClusteringSerialization, RoundTripPreservesEveryMethod) {
  const Matrix<double> local_samples =
      slice_columns(reference::make_union_of_subspaces(20, 40, 2, 3, 0.05), get_local_range(40));
  const auto encode_result = [](const SubspaceClustering<double>& clustering) {
    ResultData result = subspace::encode_clustering(clustering);
    result.attributes["options"].merge(subspace::encode_subspace_identity(clustering.options));
    return result;
  };
  for (const auto& method : subspace::get_method_table()) {
    SCOPED_TRACE(method.name);
    const ResultData result = encode_result(
        cluster_subspaces(get_world().get_handle(), local_samples, make_subspace_options(2, method.id)));
    expect_equal_results(encode_result(subspace::decode_clustering<double>(result)), result);
  }
}

}  // namespace
}  // namespace ispnmf::test
