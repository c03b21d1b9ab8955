#include <format>
#include <random>

#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class SingleCellPreset : public ProgramTest {
 protected:
  static constexpr Index kGeneCount = 300;
  const std::string fit_arguments_ =
      "--preset single-cell --variable-genes 200 -r 10 --neighbour-pcs 10 --labels labels ";

  /// Writes 60 cells of each of `type_counts[b]` types for each batch b. A type has 30 marker genes, and each
  /// batch induces 12 other genes in all types and 12 more that depend on the type.
  static void write_cells(const std::string& path, const std::vector<Index>& type_counts,
                          Index first_batch = 0, bool has_random_batches = false) {
    std::mt19937 rng(first_batch);
    std::vector<Index> types;
    std::vector<std::string> batches;
    Matrix<double> counts(60 * std::ranges::fold_left(type_counts, Index{0}, std::plus()), kGeneCount);
    for (const auto& [index, type_count] : std::views::enumerate(type_counts)) {
      const Index batch = first_batch + index;
      for (Index cell = 0; cell < 60 * type_count; ++cell) {
        const Index type = cell % type_count;
        Vector<double> rates = Vector<double>::Constant(kGeneCount, 0.5);
        rates.segment(30 * type, 30).array() += 3;
        rates.segment(120 + 12 * batch, 12).array() += 4;
        rates.segment(156 + 12 * (3 * type + batch), 12).array() += 2;
        counts.row(std::ssize(types)) =
            rates.unaryExpr([&](double rate) { return 1.0 * std::poisson_distribution(rate)(rng); });
        types.push_back(type);
        batches.push_back(
            std::format("donor {}", has_random_batches ? static_cast<Index>(rng() % 3) : batch));
      }
    }
    std::vector<std::string> gene_names(kGeneCount);
    for (Index i = 0; i < kGeneCount; ++i) gene_names[i] = std::format("gene{}", i);
    counts.row(1).tail(kGeneCount - 10).setZero();  // a cell for the filter
    write_dense_matrix(path, counts, {{"labels", types}, {"donor", batches}, {"feature_names", gene_names}});
  }
};

TEST_F(SingleCellPreset, AlignsBatchesKeepsAUniqueTypeAndTransformsANewBatch) {
  write_cells("cells.h5", {4, 3});
  write_cells("new.h5", {4}, 2);
  const std::string arguments = "fit cells.h5 --batch-key donor --clusters 4 " + fit_arguments_;
  const ProcessResult result = run_program(arguments + "-o fit.h5", 3);
  ASSERT_EQ(result.exit_code, 0) << result.standard_error;
  for (const char* line : {"kept 419 of 420 samples", "kept 200 of 300 features", "2 batches"})
    EXPECT_THAT(result.standard_output, HasSubstr(line));
  EXPECT_GT(get_attribute<double>(read_object_attributes("fit.h5"), "ari"), 0.98);
  EXPECT_EQ(get_attribute<Index>(read_object_attributes("fit.h5"), "format_version"), 2);
  EXPECT_EQ(read_dataset("fit.h5", "model/filtered"), Vector<double>::Unit(420, 1));
  EXPECT_EQ(read_dataset("fit.h5", "clusters")(1), -1);
  EXPECT_EQ(read_dataset("fit.h5", "W").rows(), 200);
  EXPECT_EQ(read_dataset("fit.h5", "model/batch_basis").cols(), 20);
  run_and_parse_summary("export fit.h5 -o fit.h5ad");
  EXPECT_EQ(read_dataset("fit.h5ad", "varm/batch_basis"), read_dataset("fit.h5", "model/batch_basis"));

  // With seven clusters allowed, the batches of a type split only if they are not aligned.
  const auto count_mixed_clusters = [&](const std::string& options) {
    run_and_parse_summary(arguments + "--clusters 7 -o seven.h5 --overwrite " + options);
    const Eigen::ArrayXd clusters = read_dataset("seven.h5", "clusters");
    return std::ranges::count_if(std::views::iota(0, 7), [&](int cluster) {
      return std::min((clusters.head(240) == cluster).count(), (clusters.tail(180) == cluster).count()) > 5;
    });
  };
  EXPECT_GE(count_mixed_clusters(""), 3);
  EXPECT_EQ(count_mixed_clusters("--align-batches no"), 0);

  EXPECT_GT(run_and_parse_summary("transform fit.h5 new.h5 --labels labels -o new-fit.h5", 2)["ari"], 0.97);
  run_and_parse_summary("transform fit.h5 cells.h5 -o again.h5");
  EXPECT_EQ(read_dataset("again.h5", "clusters"), read_dataset("fit.h5", "clusters"));
}

TEST_F(SingleCellPreset, BatchOfOneTypeIsNotShiftedOntoAnotherType) {
  write_cells("cells.h5", {4, 4});
  const Matrix<double> counts = read_dataset("cells.h5", "X");

  run_and_parse_summary("fit cells.h5 --batch-key donor --clusters 4 -o fit.h5 " + fit_arguments_);
  for (const Index cell_count : {1, 60}) {
    write_dense_matrix("sorted.h5", counts(Eigen::seqN(243, cell_count, 4), Eigen::indexing::all));
    run_and_parse_summary("transform fit.h5 sorted.h5 -o sorted-fit.h5 --overwrite");
    EXPECT_TRUE(read_dataset("sorted-fit.h5", "clusters").isConstant(read_dataset("fit.h5", "clusters")(3)));
  }

  write_cells("cells.h5", {4});
  const auto summary =
      run_and_parse_summary("fit cells.h5 --batch-key labels --clusters 4 -o types.h5 " + fit_arguments_, 2);
  EXPECT_EQ(summary["unaligned_batches"], 4);
  EXPECT_GT(summary["ari"], 0.98);
}

TEST_F(SingleCellPreset, SearchFindsTheCellsOfAMarkerGene) {
  write_cells("cells.h5", {4});
  run_and_parse_summary("fit cells.h5 -o fit.h5 " + fit_arguments_);
  const auto hits = run_and_parse_summary("search fit.h5 gene61 gene62 gene63 --top 5")["results"][0]["hits"];
  ASSERT_EQ(hits.size(), 5);
  for (const auto& hit : hits) EXPECT_EQ(hit["sample"].get<int>() % 4, 2);
}

TEST_F(SingleCellPreset, RandomBatchesChangeNothing) {
  write_cells("cells.h5", {4}, 0, /*has_random_batches=*/true);
  run_and_parse_summary("fit cells.h5 -o plain.h5 " + fit_arguments_);
  run_and_parse_summary("fit cells.h5 -o batches.h5 --batch-key donor " + fit_arguments_);
  EXPECT_EQ(read_dataset("batches.h5", "H"), read_dataset("plain.h5", "H"));
}

TEST_F(SingleCellPreset, ContinuesWithBatchesBitForBit) {
  write_cells("cells.h5", {3, 3});
  const std::string arguments = "fit cells.h5 --batch-key donor --tol 0 --threads 1 " + fit_arguments_;
  run_and_parse_summary(arguments + "--max-iter 160 -o direct.h5");
  run_and_parse_summary(arguments + "--max-iter 150 -o continued.h5");
  run_and_parse_summary(arguments + "--max-iter 160 -o continued.h5");
  EXPECT_EQ(read_dataset("continued.h5", "H"), read_dataset("direct.h5", "H"));
}

TEST_F(SingleCellPreset, OptionsOverrideAndRemoveThePreset) {
  write_cells("cells.h5", {3});
  run_and_parse_summary(
      "fit cells.h5 --preset single-cell --model nmf -r 3 --clusters none --min-genes none -o fit.h5");
  const Attributes options = read_object_attributes("fit.h5", "options");
  EXPECT_EQ(get_attribute<Index>(options, "rank"), 3);
  EXPECT_EQ(get_attribute<Index>(options, "clusters"), 0);
  EXPECT_EQ(get_attribute<Index>(options, "min-cells"), 3);
  EXPECT_FALSE(options.contains("min-genes"));
  run_and_parse_summary("rank cells.h5 --preset single-cell --ranks 2:3 --restarts 2 -o ranks.h5");
  run_and_parse_summary("transform ranks.h5 cells.h5 -o new.h5");
}

TEST_F(SingleCellPreset, NamesTheCauseOfBadInput) {
  write_cells("cells.h5", {3});
  const std::string arguments = "fit cells.h5 --preset single-cell -o fit.h5 ";
  expect_input_error(arguments + "--min-genes 5000", {"--min-genes 5000", "none of the 180 samples"}, 2);
  expect_input_error(arguments + "--min-cells 5000", {"--min-cells 5000", "none of the 300 features"});
  expect_input_error(arguments + "--max-mito 5", {"--max-mito", "MT-"});
  expect_input_error(arguments + "--model nmf --missing nan", {"--min-genes", "--missing"});
  std::vector<std::string> batches(180, "large");
  batches[7] = "tiny";
  write_dense_matrix("cells.h5", read_dataset("cells.h5", "X"), {{"donor", batches}});
  expect_input_error(arguments + "--batch-key donor", {"'tiny'", "only one sample"}, 2);
}

}  // namespace
}  // namespace ispnmf::test
