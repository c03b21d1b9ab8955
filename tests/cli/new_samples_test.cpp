#include <format>

#include <set>

#include "core/grouping.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class NewSamples : public ProgramTest {
 protected:
  /// Writes the first `train_count_per_class` samples of each class (80% of them if it is 0) to train.h5, and
  /// the remaining samples to test.h5.
  static void write_train_test_split(const Matrix<double>& x, const Vector<double>& labels,
                                     Index train_count_per_class = 0) {
    std::map<double, Index> sample_count_by_class;
    std::map<std::string, std::vector<Index>> indices_by_file;
    for (Index j = 0; j < labels.size(); ++j) {
      const Index index_in_class = sample_count_by_class[labels[j]]++;
      indices_by_file[(train_count_per_class > 0 ? index_in_class < train_count_per_class
                                                 : index_in_class % 5 != 2)
                          ? "train.h5"
                          : "test.h5"]
          .push_back(j);
    }
    for (const auto& [file_name, row_indices] : indices_by_file) {
      const Vector<double> subset_labels = labels(row_indices);
      write_dense_matrix(file_name, x(row_indices, Eigen::indexing::all),
                         {{"labels", std::vector<double>(subset_labels.begin(), subset_labels.end())}});
    }
  }

  static void expect_clusters_generalize(const std::string& path, int class_count) {
    write_train_test_split(read_dataset(path, "X"), read_dataset(path, "labels"));
    const double training_accuracy = run_and_parse_summary(std::format(
        "fit train.h5 -r {0} --clusters {0} --labels labels -o model.h5", class_count))["accuracy"];
    run_and_parse_summary("transform model.h5 train.h5 -o transformed.h5", 2);
    const double cluster_agreement =
        (read_dataset("transformed.h5", "clusters").array() == read_dataset("model.h5", "clusters").array())
            .cast<double>()
            .mean();
    const double held_out_accuracy =
        run_and_parse_summary("transform model.h5 test.h5 --labels labels -o new.h5")["accuracy"];
    std::cout << std::format("cluster agreement {:.1f}, accuracy {:.1f} in training and {:.1f} held out\n",
                             100 * cluster_agreement, 100 * training_accuracy, 100 * held_out_accuracy);
    EXPECT_GE(cluster_agreement, 0.95);
    EXPECT_GE(held_out_accuracy, training_accuracy - 0.03);
  }

  static void write_fruit_csv() {
    write_file("fruit.csv",
               "name,red,yellow,long,kind\np,9,1,0,apple\nq,8,2,1,apple\nr,0,9,8,banana\ns,1,8,9,banana\nt,5,"
               "5,5,\n");
  }
};

TEST_F(NewSamples, ClustersGeneralizeToHeldOutCoil20Samples) {
  ISPNMF_NEEDS_DATA(path, "coil20.h5");
  expect_clusters_generalize(path, 20);
}

TEST_F(NewSamples, ClustersGeneralizeToHeldOutPieSamples) {
  ISPNMF_NEEDS_DATA(path, "pie.h5");
  expect_clusters_generalize(path, 68);
}

TEST_F(NewSamples, ClassifiesOrlFaces) {
  ISPNMF_NEEDS_DATA(path, "orl.h5");
  write_train_test_split(read_dataset(path, "X"), read_dataset(path, "labels"), 5);
  for (const std::string model_argument : {"nmf", "isp", "pca"}) {
    run_and_parse_summary("fit train.h5 -r 40 --labels labels -o model.h5 --overwrite --model " +
                          model_argument);
    const double accuracy = run_and_parse_summary(
        "classify model.h5 test.h5 --labels labels -o out.h5 --overwrite", 2)["accuracy"];
    std::cout << std::format("{}: {:.1f}\n", model_argument, 100 * accuracy);
    EXPECT_GE(accuracy, model_argument == "nmf" ? 0.83 : 0.75) << model_argument;
    EXPECT_DOUBLE_EQ(read_dataset("out.h5", "confusion").trace(), 200 * accuracy);
  }
}

TEST_F(NewSamples, ClassifiesNewsgroupPosts) {
  ISPNMF_NEEDS_DATA(path, "basehock.h5");
  const Vector<Index> row_offsets = read_dataset(path, "X/indptr").cast<Index>();
  const Vector<Index> term_indices = read_dataset(path, "X/indices").cast<Index>();
  const Vector<double> term_counts = read_dataset(path, "X/data");
  Matrix<double> x = Matrix<double>::Zero(row_offsets.size() - 1, term_indices.maxCoeff() + 1);
  for (Index j = 0; j < x.rows(); ++j) {
    for (Index e = row_offsets[j]; e < row_offsets[j + 1]; ++e) x(j, term_indices[e]) = term_counts[e];
  }
  write_train_test_split(x, read_dataset(path, "labels"));
  for (const std::string model_argument : {"nmf", "isp", "pca"}) {
    run_and_parse_summary(
        "fit train.h5 -r 20 --preprocess tfidf --normalize l2 -o model.h5 --overwrite --model " +
        model_argument);
    const double accuracy =
        run_and_parse_summary("classify model.h5 test.h5 -o out.h5 --overwrite")["accuracy"];
    std::cout << std::format("{}: {:.1f}\n", model_argument, 100 * accuracy);
    EXPECT_GE(accuracy, 0.92) << model_argument;
  }
}

TEST_F(NewSamples, AlignsFeaturesByName) {
  write_file("old.csv", "a,b,c\n1,2,2\n2,4,4\n");
  write_file("new.csv", "C,a,d\n6,3,50\n");
  run_and_parse_summary("fit old.csv --model nmf -r 1 -o model.h5");
  const std::string initial_model_bytes = read_file("model.h5");
  const ProcessResult result = run_program("transform model.h5 new.csv -o out.h5", 2);
  EXPECT_THAT(result.standard_output, HasSubstr("2 of its 3 features are among the model's 3"));
  EXPECT_NEAR(read_dataset("out.h5", "H")(0), 9, 1e-4);
  EXPECT_EQ(read_dataset("out.h5", "W"), read_dataset("model.h5", "W"));
  EXPECT_EQ(read_file("model.h5"), initial_model_bytes);
  run_and_parse_summary("export out.h5 -o tables");
  EXPECT_THAT(read_file("tables/W.csv"), testing::ContainsRegex("a,.*\nb,.*\nc,"));

  run_and_parse_summary("fit new.csv --model nmf -r 1 --init model.h5 --fix-w all -o initialized.h5");
  EXPECT_TRUE(read_dataset("initialized.h5", "W").isApprox(Eigen::Vector3d(2, 1, 0) / 3, 1e-5));
}

TEST_F(NewSamples, DetectsFinishedJobUnlessModelOrFeatureNamesChange) {
  write_fruit_csv();
  run_and_parse_summary("fit fruit.csv --labels kind -r 2 -o model.h5");
  write_file("new.csv", "red,yellow,long\n1,2,3\n");
  run_and_parse_summary("transform model.h5 new.csv -o out.h5");
  EXPECT_THAT(run_program("transform model.h5 new.csv -o out.h5", 2).standard_output,
              HasSubstr("already finished"));
  write_file("new.csv", "long,yellow,red\n1,2,3\n");
  expect_input_error("transform model.h5 new.csv -o out.h5", {"another job"});
  write_file("new.csv", "red,yellow,long\n1,2,3\n");
  run_and_parse_summary("fit fruit.csv --labels kind -r 1 -o model.h5 --overwrite");
  expect_input_error("transform model.h5 new.csv -o out.h5", {"another job", "--model"});
}

TEST_F(NewSamples, InterruptedJobResumesBitwiseIdentically) {
  run_and_parse_summary("generate -o data.h5 --samples 100 --features 36 --classes 3");
  for (const std::string model_argument : {"--clusters 3", "--model nmf --loss kl"}) {
    run_and_parse_summary("fit data.h5 -r 3 --max-iter 9 -o model.h5 --overwrite " + model_argument);
    run_and_parse_summary("classify model.h5 data.h5 -o uninterrupted.h5 --overwrite --threads 1");
    std::filesystem::remove("out.h5");
    int interruption_count = 0;
    while (interruption_count < 60 &&
           run_program("classify model.h5 data.h5 -o out.h5 --threads 1 --time-limit 0.001").exit_code == 75)
      ++interruption_count;
    EXPECT_GE(interruption_count, 2);
    EXPECT_TRUE(have_identical_results("out.h5", "uninterrupted.h5"));
  }
}

TEST_F(NewSamples, PredictsStringLabelsAndNoLabelForAllZeroSample) {
  write_fruit_csv();
  write_file("new.csv",
             "NAME,RED,YELLOW,LONG,KIND\nw,7,1,0,apple\nx,0,7,7,apple\ny,0,0,0,banana\nz,9,0,0,cherry\n");
  run_and_parse_summary("fit fruit.csv --labels kind --model nmf -r 2 -o model.h5");
  const ProcessResult result = run_program("classify model.h5 new.csv --labels kind -o out.h5", 3);
  EXPECT_THAT(result.standard_output,
              testing::AllOf(HasSubstr("accuracy 25.0%"), testing::ContainsRegex("apple +1 +1 +0")));
  EXPECT_THAT(result.standard_error, HasSubstr("'cherry'"));
  EXPECT_EQ(read_dataset("out.h5", "confusion"), (Eigen::Matrix3d{{1, 1, 0}, {0, 0, 0}, {1, 0, 0}}));
  run_and_parse_summary("export out.h5 -o tables");
  EXPECT_EQ(read_file("tables/samples.csv"),
            "sample,label,predicted\nw,apple,apple\nx,apple,banana\ny,banana,\nz,cherry,apple\n");
  run_and_parse_summary("export out.h5 -o out.h5ad");
  run_and_parse_summary("report out.h5 -o page.html");
}

TEST_F(NewSamples, SingleAllZeroSampleHasZeroCoefficientsAndNoCluster) {
  write_fruit_csv();
  write_file("new.csv", "red,yellow,long\n0,0,0\n");
  for (const std::string model_argument : {"isp", "nmf --loss kl", "svd", "nmf --preprocess tfidf"}) {
    run_and_parse_summary("fit fruit.csv --labels kind -r 2 --clusters 2 -o model.h5 --overwrite --model " +
                          model_argument);
    run_and_parse_summary("classify model.h5 new.csv -o out.h5 --overwrite", 2);
    EXPECT_TRUE(read_dataset("out.h5", "H").isZero(0)) << model_argument;
    EXPECT_EQ(read_dataset("out.h5", "clusters")(0), -1);
  }
}

TEST_F(NewSamples, WarnsOnLowFeatureOverlap) {
  write_fruit_csv();
  write_file("new.csv", "name,red\nw,3\n");
  run_and_parse_summary("fit fruit.csv --labels kind -r 2 -o model.h5");
  EXPECT_THAT(run_program("transform model.h5 new.csv -o out.h5 --quiet").standard_error,
              HasSubstr("only 1 of its 1 features"));
}

TEST_F(NewSamples, RejectsIncompatibleModelOrInvalidQuery) {
  write_fruit_csv();
  write_file("other.csv", "x,y,z\n1,2,3\n");
  write_dense_matrix("unnamed_input.h5", Matrix<double>::Ones(3, 4));
  run_and_parse_summary("fit fruit.csv --labels kind -r 2 -o named.h5");
  run_and_parse_summary("fit unnamed_input.h5 -r 1 -o unnamed_model.h5");
  run_and_parse_summary("transform unnamed_model.h5 unnamed_input.h5 -o projected.h5");
  run_program("fit unnamed_input.h5 -r 1 -o stopped.h5 --time-limit 0.001");
  expect_input_error("transform named.h5 other.csv -o out.h5", {"share no feature name", "'x'", "'red'"}, 2);
  expect_input_error("transform named.h5 unnamed_input.h5 -o out.h5",
                     {"4 features", "has 3", "--samples-in columns"}, 2);
  expect_input_error("transform fruit.csv named.h5 -o out.h5", {"not a result", "model comes first"});
  expect_input_error("transform projected.h5 unnamed_input.h5 -o out.h5", {"made by ispnmf transform"});
  expect_input_error("transform stopped.h5.ckpt unnamed_input.h5 -o out.h5", {"is a checkpoint"});
  expect_input_error("transform unnamed_model.h5 unnamed_input.h5 -o unnamed_model.h5 --overwrite",
                     {"unnamed_model.h5"});
  expect_input_error("classify unnamed_model.h5 unnamed_input.h5 -o out.h5", {"has no labels"}, 2);
  expect_input_error("search unnamed_model.h5 red", {"no feature names"}, 2);
  expect_input_error("search named.h5 blue green", {"none of the words", "'blue', 'green'"}, 2);
  expect_input_error("search named.h5", {"the query is missing"});
}

TEST_F(NewSamples, ProcessesLargeSparseMatrixWithinMemoryBound) {
  constexpr Index kDimension = 100000;
  std::vector<Index> indices = make_indices(kDimension);
  std::vector<double> values(kDimension);
  for (Index j = 0; j < kDimension; ++j) values[j] = 1 + 100.0 / static_cast<double>(j + 1);
  write_sparse_matrix("data.h5", {kDimension, kDimension}, make_indices(kDimension + 1), indices, values);
  write_sparse_matrix("query.h5", {1, kDimension}, {0, 1}, {1}, {1});
  for (const char* command : {"rank data.h5 --ranks 2 --restarts 2 --max-iter 5 -o model.h5",
                              "transform model.h5 data.h5 -o out.h5"})
    EXPECT_LT(run_and_parse_summary(command)["peak_memory_bytes"], kIsSanitized ? 2e9 : 400e6) << command;
  EXPECT_EQ(run_and_parse_summary("search model.h5 --queries query.h5")["results"][0]["hits"].size(), 10);
}

using Search = ProgramTest;

TEST_F(Search, ReadsQueryTermsFromCommandLineOrFile) {
  write_file("notes.csv", "title,sun,rain,CD3-D\n=sunny,3,0,0\nwet,0,2,0\nshowers,1,1,0\ncell,0,0,4\n");
  run_and_parse_summary("fit notes.csv --model svd -r 3 -o model.h5");
  const ProcessResult result = run_program("search model.h5 'Sun, and' SUN --top 2 --json", 3);
  EXPECT_THAT(result.standard_error, HasSubstr("'and'"));
  const auto hits = result.parse_json()["results"][0]["hits"];
  ASSERT_EQ(hits.size(), 2);
  EXPECT_EQ(hits[0]["name"], "=sunny");
  EXPECT_NEAR(hits[1]["score"], std::sqrt(0.5), 1e-5);

  write_file("asked.TXT", "\xEF\xBB\xBFrain/sun\r\n\r\nsnow\r\n(cd3-d)");
  const auto query_results =
      run_and_parse_summary("search model.h5 --queries asked.TXT --top all", 2)["results"];
  ASSERT_EQ(query_results.size(), 3);
  EXPECT_EQ(query_results[0]["hits"][0]["name"], "showers");
  EXPECT_TRUE(query_results[1]["hits"].empty());
  EXPECT_EQ(query_results[2]["hits"][0]["sample"], 3);
}

TEST_F(Search, MatchesUnicodeTermsAndBigrams) {
  write_file("notes.csv", "title,Über,москва,new york\na,3,0,0\nb,0,2,0\nc,0,0,4\n");
  run_and_parse_summary("fit notes.csv --model svd -r 3 -o model.h5");
  write_file("asked.qry", "“über”\nМосква…\nNew York?\n");
  const ProcessResult result = run_program("search model.h5 --queries asked.qry --top 1 --quiet");
  EXPECT_EQ(result.standard_error, "");
  EXPECT_THAT(result.standard_output, testing::ContainsRegex("1.000  a\n.*1.000  b\n.*1.000  c\n"));
}

TEST_F(Search, BakeBreadQueryRanksBothBakingBooksFirst) {
  ISPNMF_NEEDS_DATA(path, "books.csv");
  for (const std::string model_argument : {"nmf", "svd", "isp"}) {
    run_and_parse_summary(
        std::format("fit {} -r 3 --model {} -o model.h5 --overwrite", path, model_argument));
    const auto hits = run_and_parse_summary("search model.h5 'bake bread'")["results"][0]["hits"];
    EXPECT_THAT((std::vector<int>{hits[0]["sample"], hits[1]["sample"]}), testing::UnorderedElementsAre(0, 3))
        << model_argument;
  }
}

TEST_F(Search, MedlarsQueriesReachTargetMeanAveragePrecision) {
  ISPNMF_NEEDS_DATA(documents_path, "med.h5");
  ISPNMF_NEEDS_DATA(queries_path, "med_queries.h5");
  std::map<Index, std::set<Index>> relevant_documents_by_query;
  const Matrix<Index> judgements = read_dataset(queries_path, "relevant").cast<Index>();
  for (const auto& judgement : judgements.rowwise())
    relevant_documents_by_query[judgement[0]].insert(judgement[1]);
  for (const auto& [model_argument, min_average_precision] :
       {std::pair("nmf", 0.60), std::pair("svd", 0.65)}) {
    run_and_parse_summary(
        std::format("fit {} -r 50 --model {} --preprocess tfidf --normalize l2 -o model.h5 --overwrite",
                    documents_path, model_argument));
    const auto query_results = run_and_parse_summary(
        std::format("search model.h5 --queries {} --top all", queries_path), 2)["results"];
    double mean_average_precision = 0;
    for (const auto& [query_index, relevant_documents] : relevant_documents_by_query) {
      double relevant_hit_count = 0;
      for (double hit_rank = 0; const auto& hit : query_results[query_index]["hits"]) {
        ++hit_rank;
        if (relevant_documents.contains(hit["sample"]))
          mean_average_precision +=
              ++relevant_hit_count / hit_rank /
              static_cast<double>(relevant_documents.size() * relevant_documents_by_query.size());
      }
    }
    std::cout << std::format("{}: mean average precision {:.3f}\n", model_argument, mean_average_precision);
    EXPECT_GE(mean_average_precision, min_average_precision);
  }
}

}  // namespace
}  // namespace ispnmf::test
