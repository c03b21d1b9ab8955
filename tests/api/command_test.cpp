#include "ispnmf/command.hpp"

#include <ranges>
#include <set>

#include "ispnmf/fit.hpp"
#include "ispnmf/model_file.hpp"
#include "ispnmf/transform.hpp"
#include "support/mpi/world.hpp"

namespace ispnmf::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class LibraryCommands : public testing::Test {
 protected:
  static constexpr Index kSampleCount = 90;
  static constexpr Index kClassCount = 3;

  LibraryCommands() {
    std::vector<Index> labels(kSampleCount);
    for (Index j = 0; j < kSampleCount; ++j) labels[j] = j % kClassCount;
    std::vector<std::string> feature_names(x_.rows());
    for (Index i = 0; i < x_.rows(); ++i) feature_names[i] = "word" + std::to_string(i);
    input_.labels = labels;
    input_.feature_names = feature_names;
    options_.rank = options_.clusters = kClassCount;
    options_.preprocess = Preprocess::kLog1p;
  }

  static ResultData run_and_get_data(const CommandRequest& request) {
    return run_command(get_world().get_handle(), request).data;
  }

  template <class V>
  static V get_root_attribute(const ResultData& result, const std::string& name) {
    return std::get<V>(result.attributes.at("/").at(name));
  }

  const Matrix<double> x_ =
      slice_columns(make_grouped_samples(20, kSampleCount, kClassCount, 1), get_local_range(kSampleCount));
  InputMatrix input_ = make_input_matrix(x_);
  FitOptions options_;
  const Attributes named_options_{
      {"rank", 3}, {"clusters", "3"}, {"preprocess", "LOG1P"}, {"precision", "double"}};
  const SharedDirectory directory_;
};

TEST_F(LibraryCommands, FitByNameEqualsTheTypedCall) {
  const ResultData result = run_and_get_data({.command = "fit", .options = named_options_, .input = &input_});
  const Factorization<double> actual = decode_factorization<double>(get_world().get_handle(), result);
  const Factorization<double> expected = fit(get_world().get_handle(), x_, options_);
  EXPECT_TRUE(actual.w == expected.w && actual.h == expected.h);
  EXPECT_EQ(get_root_attribute<double>(result, "accuracy"), 1);
}

TEST_F(LibraryCommands, EveryModelCommandRunsInMemory) {
  const ResultData model = run_and_get_data({.command = "fit", .options = named_options_, .input = &input_});
  for (const char* command : {"transform", "classify"})
    EXPECT_EQ(get_root_attribute<double>(
                  run_and_get_data({.command = command, .input = &input_, .model = &model}), "accuracy"),
              1);

  const ResultData hits =
      run_and_get_data({.command = "search", .options = {{"top", 4}}, .input = &input_, .model = &model});
  const std::span hit_indices = hits.arrays.at("hits/samples").get_values<Index>();
  EXPECT_EQ(hit_indices.size(), get_world().is_root() ? 4 * kSampleCount : 0);
  for (const auto& [i, sample_index] : std::views::enumerate(hit_indices))
    EXPECT_EQ(sample_index % kClassCount, i / 4 % kClassCount);
  EXPECT_EQ(
      get_world().reduce_sum(run_and_get_data({.command = "search", .operands = {"Word3"}, .model = &model})
                                 .arrays.at("hits/scores")
                                 .row_count),
      1);

  const ResultData sweep =
      run_and_get_data({.command = "rank", .options = {{"ranks", "1:3"}, {"restarts", 2}}, .input = &input_});
  EXPECT_EQ(get_root_attribute<Index>(sweep, "recommended_rank"), kClassCount);
  const ResultData clustering = run_and_get_data(
      {.command = "subspace", .options = {{"clusters", 3}, {"subspace-dim", 1}}, .input = &input_});
  EXPECT_EQ(get_root_attribute<double>(clustering, "accuracy"), 1);
}

TEST_F(LibraryCommands, SavedModelIsAcceptedByTheLibraryAndByEveryCommand) {
  const std::string path = directory_ / "model.h5";
  const Factorization<double> expected = fit(get_world().get_handle(), x_, options_);
  save_model(get_world().get_handle(), expected, path);
  EXPECT_THAT([&] { save_model(get_world().get_handle(), expected, path); },
              ThrowsMessage<InputError>(HasSubstr("exists")));

  const Factorization<double> actual = load_model<double>(get_world().get_handle(), path);
  EXPECT_EQ(actual.w, expected.w);
  EXPECT_EQ(gather_columns(actual.h), gather_columns(expected.h));
  EXPECT_EQ(actual.history.objective, expected.history.objective);
  EXPECT_TRUE(is_near(transform(get_world().get_handle(), actual, x_).h,
                      transform(get_world().get_handle(), expected, x_).h, 1e-9));
  EXPECT_TRUE(is_near(load_model<float>(kSerial, path).h.cast<double>(), gather_columns(expected.h), 1e-6));

  EXPECT_EQ(get_root_attribute<Index>(run_and_get_data({"info", {path}}), "intact"), 1);
  EXPECT_GT(get_root_attribute<Index>(
                run_and_get_data({"report", {path}, {{"output", directory_ / "page.html"}}}), "bytes"),
            1000);
  run_and_get_data({"export", {path}, {{"output", directory_ / "tables"}}});
  EXPECT_TRUE(std::filesystem::exists(directory_ / "tables/W.csv"));
  EXPECT_EQ(get_root_attribute<double>(
                run_and_get_data({.command = "transform", .operands = {path}, .input = &input_}), "accuracy"),
            1);
}

TEST_F(LibraryCommands, ConvertedMatrixIsReadBackWithItsNames) {
  const std::string path = directory_ / "data.h5";
  const Eigen::SparseMatrix<double> sparse_x = x_.sparseView();
  for (InputMatrix input : {input_, make_input_matrix(sparse_x)}) {
    input.feature_names = input_.feature_names;
    run_and_get_data(
        {.command = "convert", .options = {{"output", path}, {"overwrite", 1}}, .input = &input});
    const InputMatrix actual = read_matrix(get_world().get_handle(), path, {{"precision", "double"}});
    EXPECT_EQ(actual.is_sparse(), input.is_sparse());
    EXPECT_EQ(gather_columns(copy_to_eigen<Matrix<double>>(actual)), gather_columns(x_));
    EXPECT_EQ(gather_columns(copy_to_eigen<Eigen::SparseMatrix<double>>(actual)), gather_columns(x_));
    EXPECT_TRUE(!get_world().is_root() || actual.feature_names == input_.feature_names);
  }
}

TEST_F(LibraryCommands, InvalidRequestNamesItsOptionOnEveryProcess) {
  const auto get_rejected_option = [&](Attributes options) {
    try {
      run_and_get_data({.command = "fit", .options = std::move(options), .input = &input_});
    } catch (const OptionError& error) {
      return std::string(error.get_option_name());
    }
    return std::string();
  };
  EXPECT_EQ(get_rejected_option({}), "rank");
  EXPECT_EQ(get_rejected_option({{"rank", 2}, {"clusters", 0}}), "clusters");
  EXPECT_EQ(get_rejected_option({{"rank", 2}, {"solver", "newest"}}), "solver");
  EXPECT_EQ(get_rejected_option({{"rank", 2}, {"solver", ""}}), "");
  EXPECT_EQ(get_rejected_option({{"rank", 2}, {"max-iter", get_world().is_root() ? 0 : 5}}), "max-iter");
  EXPECT_EQ(get_rejected_option({{"rank", 2}, {"max_iter", 5}}), "max_iter");
  EXPECT_EQ(get_rejected_option({{"rank", 2}, {"dataset", "X"}}), "dataset");
  EXPECT_THAT([] { run_and_get_data({"factor"}); },
              ThrowsMessage<InputError>(HasSubstr("no command 'factor'")));
}

TEST_F(LibraryCommands, InconsistentInputMatrixIsRejected) {
  const auto expect_error = [&](const InputMatrix& input, const char* message) {
    EXPECT_THAT([&] { run_and_get_data({.command = "fit", .options = {{"rank", 1}}, .input = &input}); },
                ThrowsMessage<InputError>(HasSubstr(message)));
  };
  const std::vector<float> values{1, 2, 3};
  const std::vector<std::int32_t> offsets{0, 1, 3};
  const std::vector<std::int32_t> indices{0, 1, 2};
  expect_error({2, 2, std::span(values)}, "has 3 values");
  expect_error({3, 2, std::span(values), std::span(indices), indices}, "offsets");
  expect_error({2, 2, std::span(values), std::span(offsets), indices}, "feature_indices");
  input_.labels = std::vector<Index>{1};
  expect_error(input_, "labels has 1 items");
}

TEST_F(LibraryCommands, ArgumentsThatDifferBetweenProcessesAreRejected) {
  if (get_world().get_size() == 1) return;
  MPI_Comm comm = get_world().get_handle();
  const bool is_root = get_world().is_root();
  const auto expect_error = [](const auto& run_call, const std::string& argument) {
    EXPECT_THAT(run_call, ThrowsMessage<InputError>(HasSubstr("must pass the same " + argument)));
  };
  const Factorization<double> model = fit(comm, x_, options_);
  const std::filesystem::path local_path = directory_ / (is_root ? "a.h5" : "b.h5");
  expect_error([&] { save_model(comm, model, local_path); }, "output");
  expect_error([&] { save_model(comm, model, directory_ / "a.h5", is_root); }, "overwrite");
  expect_error([&] { load_result(comm, local_path); }, "path");
  expect_error([&] { read_matrix(comm, local_path); }, "path");
  expect_error([&] { read_matrix(comm, directory_ / "a.h5", {{"header", is_root ? 1 : 0}}); }, "options");
  FitExtras<double> extras;
  extras.w = (is_root ? 1 : 2) * model.w;
  options_.init = Init::kGiven;
  expect_error([&] { fit(comm, x_, options_, extras); }, "initial W");
}

TEST_F(LibraryCommands, ModelWithInconsistentShapesIsNotSaved) {
  Factorization<double> model = fit(get_world().get_handle(), x_, options_);
  model.w = model.w.leftCols(2).eval();
  EXPECT_THROW(save_model(get_world().get_handle(), model, directory_ / "model.h5"), InputError);
  EXPECT_FALSE(std::filesystem::exists(directory_ / "model.h5"));
}

TEST_F(LibraryCommands, SerialGroupEqualsASingleMpiProcess) {
  const Matrix<double> x = gather_columns(x_);
  const Factorization<double> expected = fit(MPI_COMM_SELF, x, options_, {}, {.threads = 1});
  const Factorization<double> actual = fit(kSerial, x, options_, {}, {.threads = 1});
  EXPECT_TRUE(actual.w == expected.w && actual.h == expected.h);
}

TEST(CommandTable, EveryOptionIsDeclaredOnceWithHelp) {
  EXPECT_EQ(list_commands().size(), 11);
  for (const CommandSpec& command : list_commands()) {
    std::set<std::string> names;
    for (const OptionGroup& group : command.option_groups) {
      for (const OptionSpec& option : group.options) {
        EXPECT_TRUE(names.insert(option.name).second) << command.name << " --" << option.name;
        EXPECT_FALSE(option.help.empty()) << option.name;
      }
    }
  }
}

}  // namespace
}  // namespace ispnmf::test
