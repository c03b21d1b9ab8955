#include <unistd.h>
#include <format>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <set>

#include "core/random.hpp"
#include "io/hdf5/hdf5.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Not;
using Strings = std::vector<std::string>;

/// Returns each substring of `page` between `opening_delimiter` and the next `closing_delimiter`.
Strings extract_substrings(const std::string& page, const std::string& opening_delimiter,
                           const std::string& closing_delimiter) {
  Strings substrings;
  for (auto offset = page.find(opening_delimiter); offset != std::string::npos;
       offset = page.find(opening_delimiter, offset)) {
    offset += opening_delimiter.size();
    substrings.push_back(page.substr(offset, page.find(closing_delimiter, offset) - offset));
  }
  return substrings;
}

Strings extract_card_titles(const std::string& page) {
  return extract_substrings(page, "<h3>", "</h3>");
}

std::string extract_card(const std::string& page, const std::string& title) {
  return extract_substrings(page, "<h3>" + title + "</h3>", "</section>").at(0);
}

/// Builds a synthetic result file, to simulate the output of other commands or a manually edited file.
class ResultFileBuilder {
 public:
  ResultFileBuilder(const std::string& path, const std::string& command, Index sample_count,
                    Index feature_count, Attributes root_attributes = {})
      : file_(io::h5::create_file(path)) {
    root_attributes.insert({{"program", "ispnmf"},
                            {"kind", "result"},
                            {"edited", 1},
                            {"command", command},
                            {"input_path", "/data/x.h5"},
                            {"samples", sample_count},
                            {"features", feature_count}});
    io::h5::write_attributes(file_, "/", root_attributes);
  }

  ResultFileBuilder& add_list(const std::string& name, const List& items) {
    io::h5::write_list(file_, name, items);
    return *this;
  }

  /// Writes `values` as the dataset `name`, without transposing it.
  ResultFileBuilder& add_matrix(const std::string& name, const Matrix<double>& values) {
    io::h5::write_rows(io::h5::create_dataset(file_, name, H5T_NATIVE_FLOAT, {values.rows(), values.cols()}),
                       {0, values.rows()}, H5T_NATIVE_DOUBLE, Matrix<double>(values.transpose()).data());
    return *this;
  }

 private:
  io::h5::Handle file_;
};

Matrix<double> make_uniform_noise(Index row_count, Index column_count) {
  const Random rng(1, RandomStreamId::kGeneratedSample);
  return Matrix<double>::NullaryExpr(row_count, column_count,
                                     [&](Index i, Index j) { return rng.draw_uniform(i, j); });
}

class Report : public ProgramTest {
 protected:
  static std::string generate_report_page(const std::string& result_paths) {
    run_and_parse_summary("report " + result_paths + " -o page.html --overwrite");
    std::string page = read_file("page.html");
    for (const char* invalid_token : {"nan\"", "nan ", "inf\"", "inf "}) {
      EXPECT_EQ(page.find(invalid_token), std::string::npos) << invalid_token;
    }
    return page;
  }

  static void fit_images() {
    run_and_parse_summary("generate -o x.h5 --samples 120 --features 64 --classes 4 --parts 8");
    run_and_parse_summary("fit x.h5 -r 6 --clusters 4 --labels labels --max-iter 30 -o fit.h5");
  }

  static void fit_table_with_markup() {
    write_file("<b>x.csv",
               "id,<img src=x>,a&amp;b,kind\n<i>s,1,2,</svg><script>x</script>\ns2,3,1,\"\"\" "
               "onload=\"\"x\"\ns3,0,0,B\ns4,5,2,B\n");
    run_and_parse_summary("fit '<b>x.csv' --model nmf -r 2 --clusters 2 -o '<u>fit.h5'");
  }

  /// Runs the reproduction command of `page` in a shell, with the program's directory in PATH.
  static ProcessResult run_page_command(const std::string& page) {
    std::string command = extract_substrings(page, "<pre>", "</pre>").at(0);
    for (const char character : std::string("<>\"'&"))
      boost::replace_all(command, std::format("&#{};", static_cast<int>(character)),
                         std::string(1, character));
    write_file("pasted.sh", command);
    return run_shell(std::format("PATH='{}:{}':$PATH bash pasted.sh",
                                 std::filesystem::path(ISPNMF_PROGRAM).parent_path().string(),
                                 std::filesystem::path(ISPNMF_MPIRUN).parent_path().string()));
  }
};

TEST_F(Report, RendersImageFit) {
  fit_images();
  const std::string page = generate_report_page("fit.h5");
  EXPECT_THAT(extract_card_titles(page),
              ElementsAre("Embedding by cluster", "Embedding by label", "Clusters against labels",
                          "Basis images", "Originals and reconstructions", "Convergence: objective",
                          "Convergence: relative error", "Time per phase", "To reproduce"));
  EXPECT_THAT(page,
              HasSubstr(std::format("<dt>NMI</dt><dd>{:.1f}%",
                                    100 * std::get<double>(read_object_attributes("fit.h5").at("nmi")))));
  EXPECT_EQ(extract_substrings(extract_card(page, "Embedding by label"), "<circle", ">").size(), 120);
  EXPECT_EQ(extract_substrings(extract_card(page, "Basis images"), "<img", ">").size(), 6);
  EXPECT_THAT(extract_substrings(page, "src=\"", ","), testing::Each("data:image/png;base64"));
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<script")), Not(HasSubstr("href")), Not(HasSubstr("url("))));
}

TEST_F(Report, ComparisonListsDifferingOptions) {
  fit_images();
  std::filesystem::create_directory("other");
  run_and_parse_summary("fit x.h5 -r 6 --model nmf --solver mu -o other/fit.h5");
  run_and_parse_summary("fit x.h5 -r 6 --model pca -o pca.h5");
  const std::string page = generate_report_page("fit.h5 other/fit.h5 pca.h5");
  EXPECT_THAT(extract_substrings(page, "<h2>", "</h2>"),
              ElementsAre("3 results compared", "fit.h5", "other/fit.h5", "pca.h5"));
  EXPECT_THAT(extract_card(page, "Results"), AllOf(HasSubstr("solver mu"), Not(HasSubstr("seed"))));
  EXPECT_EQ(extract_substrings(extract_card(page, "Convergence: objective"), "class=\"curve\"", ">").size(),
            6);
}

TEST_F(Report, EmbeddingSeparatesHighDimensionalClusters) {
  constexpr Index kSampleCount = 480;
  Matrix<double> embedding = 0.3 * make_uniform_noise(kSampleCount, 12);
  std::vector<Index> labels(kSampleCount);
  for (Index j = 0; j < kSampleCount; ++j) embedding(j, labels[j] = j % 12) += 1;
  ResultFileBuilder("r.h5", "fit", kSampleCount, 20)
      .add_matrix("embedding", 1e20 * embedding)
      .add_list("labels", labels);
  const std::string card = extract_card(generate_report_page("r.h5"), "Embedding by label");
  const Strings x = extract_substrings(card, " cx=\"", "\"");
  const Strings y = extract_substrings(card, " cy=\"", "\"");
  const Strings colours = extract_substrings(card.substr(card.find("<circle")), " fill=\"", "\"");
  ASSERT_EQ(x.size(), kSampleCount);
  EXPECT_EQ(std::set(colours.begin(), colours.end()).size(), 12);
  double max_intra_cluster_distance = 0;
  double min_inter_cluster_distance = HUGE_VAL;
  for (Index i = 0; i < kSampleCount; ++i) {
    for (Index j = 0; j < i; ++j) {
      const double distance =
          std::hypot(std::stod(x[i]) - std::stod(x[j]), std::stod(y[i]) - std::stod(y[j]));
      if (colours[i] == colours[j])
        max_intra_cluster_distance = std::max(max_intra_cluster_distance, distance);
      if (colours[i] != colours[j])
        min_inter_cluster_distance = std::min(min_inter_cluster_distance, distance);
    }
  }
  EXPECT_GT(min_inter_cluster_distance, max_intra_cluster_distance);
}

TEST_F(Report, ConfusionMatrixHasOptimalMatchingOnDiagonal) {
  // A greedy matching would assign cluster 0 to class a and match 3 samples; the optimal matching matches 4.
  ResultFileBuilder("r.h5", "fit", 9, 3)
      .add_list("labels", Strings{"b", "b", "a", "a", "a", "a", "a", "", "b"})
      .add_list("clusters", std::vector<Index>{0, 0, 0, 0, 0, 1, 1, 1, -1});
  const std::string page = generate_report_page("r.h5");
  Strings displayed_values;
  for (const std::string& text_element :
       extract_substrings(extract_card(page, "Clusters against labels"), "<text", "</text>"))
    displayed_values.push_back(text_element.substr(text_element.find('>') + 1));
  EXPECT_THAT(displayed_values, ElementsAre("label", "cluster", "1", "0", "a", "2", "3", "b", "2"));
  EXPECT_THAT(page, HasSubstr("<dt>accuracy</dt><dd>50.0%"));
}

TEST_F(Report, TopTermsAreSortedByAbsoluteWeight) {
  Matrix<double> w = Matrix<double>::Zero(12, 2);
  w.col(0) << 1, 12, 3, -10, 5, 8, 7, 6, 9, 4, 11, 2;
  ResultFileBuilder("r.h5", "fit", 5, 12)
      .add_matrix("W", w)
      .add_list("feature_names", Strings{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"});
  const std::string card = extract_card(generate_report_page("r.h5"), "Top terms");
  EXPECT_THAT(extract_substrings(card, "<bdi>", "</bdi>"),
              ElementsAre("b", "k", "d", "i", "f", "g", "h", "e"));
  EXPECT_THAT(card, AllOf(HasSubstr("-10.00"), HasSubstr("all zero")));
}

TEST_F(Report, FullRankModelReconstructsImagesExactly) {
  run_and_parse_summary("generate -o x.h5 --samples 40 --features 16");
  for (const std::string model : {"svd", "pca", "pca --normalize l2"}) {
    run_and_parse_summary("fit x.h5 -r 16 --precision double --overwrite -o fit.h5 --model " + model);
    EXPECT_EQ(extract_substrings(generate_report_page("fit.h5"), "· error ", "<"), Strings(12, "0.0%"))
        << model;
  }
}

TEST_F(Report, LargeImagesAreDownsampledByBlockMean) {
  constexpr Index kHeight = 91;
  constexpr Index kWidth = 120;
  const Matrix<double> image = make_uniform_noise(kWidth, kHeight);
  ResultFileBuilder("r.h5", "subspace", 1, image.size(),
                    {{"image_shape", std::vector<Index>{kHeight, kWidth}}})
      .add_matrix("examples/X", image.reshaped().transpose())
      .add_list("examples/samples", std::vector<Index>{0})
      .add_list("outlier_score", std::vector<double>{1});
  write_file("encoded", extract_substrings(generate_report_page("r.h5"), "base64,", "\"").at(0));
  ASSERT_EQ(run_shell("mkdir displayed && base64 -d encoded > displayed/a.png").exit_code, 0);
  run_and_parse_summary("convert displayed -o displayed.h5");

  Matrix<double> expected(60, 46);
  for (Index row = 0; row < 46; ++row) {
    for (Index column = 0; column < 60; ++column)
      expected(column, row) = image.block(2 * column, 2 * row, 2, row < 45 ? 2 : 1).mean();
  }
  const Matrix<double> displayed_values = read_dataset("displayed.h5", "X");
  ASSERT_EQ(displayed_values.size(), expected.size());
  EXPECT_LT(
      (displayed_values.reshaped() - 255 / expected.maxCoeff() * expected.reshaped()).cwiseAbs().maxCoeff(),
      0.51);
}

TEST_F(Report, RendersIncompleteRankSweepWithMissingValues) {
  const double missing_value = std::nan("");
  ResultFileBuilder("r.h5.ckpt", "rank", 5, 5, {{"kind", "checkpoint"}, {"recommended_rank", Index{3}}})
      .add_list("sweep/rank", std::vector<Index>{2, 3, 4, 5})
      .add_list("sweep/heldout_error", std::vector<double>{0.5, 0.25, missing_value, 0.75})
      .add_list("sweep/heldout_deviation", std::vector<double>{0.1, missing_value, missing_value, 0.1})
      .add_list("sweep/stability", std::vector<double>(4, missing_value));
  const std::string page = generate_report_page("r.h5.ckpt");
  EXPECT_THAT(extract_card_titles(page), ElementsAre("Error by rank", "Rank sweep", "To resume"));
  EXPECT_THAT(extract_substrings(page, "class=\"curve\" d=\"", "\"").at(0),
              testing::MatchesRegex("M[0-9. ]+L[0-9. ]+M[0-9. ]+"));
  EXPECT_THAT(page, AllOf(HasSubstr("<mark>3</mark></td><td>0.25<"), HasSubstr("--output r.h5</pre>")));
}

TEST_F(Report, RendersPredictionsAndOutliers) {
  Matrix<double> confusion(2, 2);
  confusion << 1, 0, 2, 7;
  ResultFileBuilder("r.h5", "classify", 3, 4, {{"model_path", "/data/my model.h5"}, {"accuracy", 0.8}})
      .add_matrix("embedding", make_uniform_noise(3, 2))
      .add_matrix("confusion", confusion)
      .add_list("classes", Strings{"cat", "dog"})
      .add_list("predicted", Strings{"dog", "cat", "dog"})
      .add_list("sample_names", Strings{"low", "none", "high"})
      .add_list("outlier_score", std::vector<double>{1, std::nan(""), 2});
  const std::string page = generate_report_page("r.h5");
  EXPECT_THAT(extract_card_titles(page), ElementsAre("Embedding by predicted label", "Confusion",
                                                     "Outlier scores", "Top outliers", "To reproduce"));
  EXPECT_THAT(extract_card(page, "Confusion"), testing::ContainsRegex(">cat<.*>1<.*>dog<.*>2<.*>7<"));
  EXPECT_THAT(extract_substrings(extract_card(page, "Top outliers"), "<td>", "<"),
              ElementsAre("#2", "2", "high", "#0", "1", "low", "#1", "–", "none"));
  EXPECT_THAT(page, HasSubstr("ispnmf classify &#39;/data/my model.h5&#39; /data/x.h5"));
}

TEST_F(Report, RendersDegenerateAndFormat1Results) {
  for (const Index sample_count : {1, 2, 3, 50}) {
    Matrix<double> embedding = Matrix<double>::Ones(sample_count + 1, 1);
    embedding(sample_count) = std::nan("");
    ResultFileBuilder("r.h5", "fit", sample_count + 1, 1)
        .add_matrix("embedding", embedding)
        .add_list("history/objective", std::vector<double>(sample_count, 0));
    EXPECT_EQ(std::ssize(extract_substrings(extract_card(generate_report_page("r.h5"), "Embedding"),
                                            "<circle", ">")),
              sample_count);
  }
  EXPECT_THAT(generate_report_page("'" ISPNMF_SOURCE "'/tests/fixtures/format-1/{result.h5,stopped.h5.ckpt}"),
              AllOf(HasSubstr("To reproduce"), HasSubstr("To resume")));
}

TEST_F(Report, PageSizeIsBoundedForMillionSamples) {
  constexpr Index kSampleCount = 1'000'000;
  const Matrix<double> noise = make_uniform_noise(kSampleCount, 3);
  const std::vector<double> distinct_values(noise.data(), noise.data() + kSampleCount);
  std::vector<Index> clusters(kSampleCount);
  for (Index j = 0; j < kSampleCount; ++j) clusters[j] = j % 997;
  ResultFileBuilder("r.h5", "fit", kSampleCount, 6400, {{"image_shape", std::vector<Index>{80, 80}}})
      .add_matrix("embedding", noise)
      .add_matrix("W", make_uniform_noise(6400, 100))
      .add_list("clusters", clusters)
      .add_list("labels", distinct_values)
      .add_list("outlier_score", distinct_values)
      .add_list("history/objective", distinct_values);
  const std::string page = generate_report_page("r.h5");
  EXPECT_LT(page.size(), 5'000'000);
  EXPECT_THAT(page, HasSubstr("3,000 of the 1,000,000 samples"));
}

TEST_F(Report, DisplayedCommandReproducesResult) {
  run_and_parse_summary("generate -o x.h5 --samples 60 --features 16 --classes 3");
  const std::vector<std::pair<std::string, std::string>> jobs{
      {"x.h5", "--clusters 3 --labels labels --lambda 0.7"},
      {R"("it's \$(touch a) & <b>\"é\".h5")", "--model pca --precision double"},
      {R"($'new\nline\xff\x27.h5')", "--model nmf --fisher 0.1 --labels labels --seed 5 --init random"}};
  for (int process_count = 1; const auto& [input, options] : jobs) {
    SCOPED_TRACE(input);
    run_shell(std::format("cp x.h5 {}; rm -f fit*.h5", input));
    run_and_parse_summary(std::format("fit {} -r 3 --max-iter 12 -o fit.h5 {}", input, options),
                          process_count++);
    const ProcessResult result = run_page_command(generate_report_page("fit.h5"));
    ASSERT_EQ(result.exit_code, 0) << result.standard_error;
    EXPECT_TRUE(have_identical_results("fit.h5", "fit-again.h5"));
  }
  run_and_parse_summary("fit x.h5 -r 3 --model nmf --init fit.h5 --weights x.h5 -o initialized.h5");
  EXPECT_THAT(generate_report_page("initialized.h5"),
              AllOf(HasSubstr("--init START_FILE"), HasSubstr("in place of WEIGHTS_FILE")));
}

TEST_F(Report, RendersAndReproducesSubspaceResult) {
  run_and_parse_summary("generate -o x.h5 --samples 90 --features 64 --classes 3");
  run_and_parse_summary("subspace x.h5 --clusters 3 --max-iter 5 -o fit.h5");
  const std::string page = generate_report_page("fit.h5");
  EXPECT_THAT(extract_card_titles(page),
              testing::IsSupersetOf({"Embedding by cluster", "Outlying images", "Convergence: residual"}));
  ASSERT_EQ(run_page_command(page).exit_code, 0);
  EXPECT_TRUE(have_identical_results("fit.h5", "fit-again.h5"));
}

TEST_F(Report, EscapesMarkupInNames) {
  fit_table_with_markup();
  const std::string page = generate_report_page("'<u>fit.h5' '<u>fit.h5'");
  for (const char* markup : {"<img", "<script", "<b>", "<u>", "\" onload", "a&amp;b"})
    EXPECT_THAT(page, Not(HasSubstr(markup)));
  EXPECT_THAT(page, AllOf(HasSubstr("&#60;img src=x&#62;"), HasSubstr("a&#38;amp;b")));
}

TEST_F(Report, OverwritesOnlyWithFlagAndNeverAnInput) {
  fit_images();
  run_and_parse_summary("report fit.h5 -o page.html");
  const auto initial_files = read_directory_files();
  EXPECT_THAT(run_program("report fit.h5 -o page.html --threads 2", 3).standard_output,
              HasSubstr("is this report already"));
  EXPECT_TRUE(read_directory_files() == initial_files);
  expect_input_error("report fit.h5 fit.h5 -o page.html", {"exists already", "--overwrite"}, 2);
  expect_input_error("report fit.h5 -o fit.h5 --overwrite", {"would replace the input"});
  expect_input_error("report fit.h5 -o x.h5 --overwrite", {"would replace the input"});
  expect_input_error("report fit.h5 -o nowhere/page.html", {"does not exist"});

  EXPECT_THAT(run_shell("ulimit -f 1; " + build_command_line("report fit.h5 fit.h5 -o page.html --overwrite"))
                  .standard_error,
              HasSubstr("page.html was not written"));
  EXPECT_TRUE(read_file("page.html") == initial_files.at("page.html"));
}

TEST_F(Report, ErrorIncludesPathOfInvalidFile) {
  write_dense_matrix("x.h5", Matrix<double>::Ones(2, 2));
  ResultFileBuilder("valid.h5", "fit", 3, 2).add_list("clusters", std::vector<Index>{0, 1, 0});
  ResultFileBuilder("short.h5", "fit", 3, 2).add_list("clusters", std::vector<Index>{0, 1});
  ResultFileBuilder("vector_embedding.h5", "fit", 3, 2).add_list("embedding", std::vector<Index>{0, 1, 2});
  ResultFileBuilder("string_history.h5", "fit", 3, 2).add_list("history/objective", Strings{"a"});
  expect_input_error("report -o page.html", {"the result is missing"});
  expect_input_error("report valid.h5 x.h5 -o page.html", {"x.h5", "not a result"}, 3);
  expect_input_error("report valid.h5 short.h5 -o page.html", {"short.h5", "/clusters has 2 items"}, 3);
  expect_input_error("report valid.h5 vector_embedding.h5 -o page.html",
                     {"vector_embedding.h5", "/embedding", "3 rows"});
  expect_input_error("report valid.h5 string_history.h5 -o page.html",
                     {"string_history.h5", "expected numbers"});
}

TEST_F(Report, ChromiumRendersAllImagesWithoutOverflow) {
  if (run_shell("command -v chromium").exit_code != 0) GTEST_SKIP() << "chromium is not on the PATH";
  auto run_browser = [run_count = 0](const std::string& options, const std::string& file) mutable {
    return run_shell(std::format(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --user-data-dir=\"$PWD/profile{}\" {} {} "
        "\"file://$PWD/{}\"",
        ++run_count, geteuid() == 0 ? "--no-sandbox" : "", options, file));
  };
  fit_images();
  fit_table_with_markup();
  const std::string page = generate_report_page("fit.h5 '<u>fit.h5'");

  // Write a copy of the page whose security policy allows one test script, which inspects the rendered DOM.
  write_file("probe.html", boost::replace_first_copy(page, "default-src 'none';",
                                                     "default-src 'none'; script-src 'nonce-t';") +
                               R"(<script nonce="t">onload = () => {
    const all = selector => [...document.querySelectorAll(selector)];
    document.body.textContent = JSON.stringify({
      scripts: all('script, [onload]').length,
      images: all('img').length,
      decoded: all('img').filter(image => image.naturalWidth == 8).length,
      collapsed: all('img, svg').filter(part => part.getBoundingClientRect().width < 20).length,
      overflowing: all('html, .card').filter(box => box.scrollWidth > box.clientWidth).length,
      term: all('bdi').some(name => name.textContent == '<img src=x>')});
  };</script>)");
  for (const char* window_size : {"1280,900", "500,900"}) {
    const ProcessResult result =
        run_browser(std::format("--dump-dom --window-size={}", window_size), "probe.html");
    EXPECT_THAT(
        extract_substrings(result.standard_output, "<body>", "</body>").at(0),
        HasSubstr(R"({"scripts":1,"images":30,"decoded":30,"collapsed":0,"overflowing":0,"term":true})"))
        << window_size;
  }

  std::filesystem::create_directory("screenshot");
  run_browser("--screenshot=screenshot/page.png --window-size=1280,2400", "page.html");
  run_and_parse_summary("convert screenshot -o screenshot.h5");
  const double dark_fraction = (read_dataset("screenshot.h5", "X").array() < 128).cast<double>().mean();
  EXPECT_THAT(dark_fraction, AllOf(testing::Gt(0.03), testing::Lt(0.5)));
}

TEST_F(Report, ImageShapeOptionRendersFeaturesAsImages) {
  const Matrix<double> pixels{{1, 2, 3, 4, 5, 6}, {2, 4, 6, 8, 10, 12}};
  write_dense_matrix("rows.h5", pixels);
  write_dense_matrix("columns.h5", pixels(Eigen::indexing::all, {0, 3, 1, 4, 2, 5}));
  std::vector<std::string> encoded_images;
  for (const std::string pixel_order : {"rows", "columns"}) {
    run_and_parse_summary("fit --model nmf -r 1 -o out.h5 --overwrite " + pixel_order + ".h5");
    run_and_parse_summary("report out.h5 -o page.html --overwrite --image-shape 2x3 --pixels-by " +
                          pixel_order);
    const std::string page = read_file("page.html");
    const std::size_t start_offset = page.find("data:image/png", page.find("Original"));
    ASSERT_NE(start_offset, std::string::npos);
    encoded_images.push_back(page.substr(start_offset, page.find('"', start_offset) - start_offset));
  }
  EXPECT_EQ(encoded_images[0], encoded_images[1]);
  expect_input_error("report out.h5 -o other.html --image-shape 2x2", {"6 features", "2 x 2"});
  expect_input_error("report out.h5 -o other.html --image-shape 6", {"HEIGHTxWIDTH"});
}

}  // namespace
}  // namespace ispnmf::test
