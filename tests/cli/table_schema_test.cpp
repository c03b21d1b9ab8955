#include <format>

#include "io/hdf5/hdf5.hpp"
#include "ispnmf/format.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

class TableSchema : public ProgramTest {
 protected:
  static constexpr int kRowCount = 12;

  /// The expected start of each list in the converted file, with its items joined by "|".
  struct ExpectedLists {
    std::string sample_names = {};
    std::string feature_names = {};
    std::string labels = {};
  };

  /// Returns the matrix that every table contains. No row or column is monotonic over its whole length.
  static Matrix<double> make_values() {
    return Matrix<double>::NullaryExpr(kRowCount, 4, [](Index row, Index column) {
      return static_cast<double>((7 * row * row + 11 * column * (row + 2) + 5 * column * column + 3) % 23);
    });
  }

  /// Returns `header` and one line per row. In `row_format`, {0} is the values, {1} the row index, {2} and
  /// {3} its quotient and remainder by 3, and {4} an unordered six-digit identifier.
  static std::string format_table(const std::string& header, const std::string& row_format,
                                  const std::string& delimiter = ",") {
    std::string table = header.empty() ? "" : header + "\n";
    const Matrix<double> x = make_values();
    for (int row = 0; row < kRowCount; ++row) {
      const std::string values = join_values(std::vector(x.row(row).begin(), x.row(row).end()), delimiter);
      const int quotient = row / 3;
      const int remainder = row % 3;
      const int identifier = 500'000 + row * 7919 % 10'007;
      table += std::vformat(row_format, std::make_format_args(values, row, quotient, remainder, identifier)) +
               "\n";
    }
    return table;
  }

  static std::string format_total_row(const std::string& name) {
    const Matrix<double> sums = make_values().colwise().sum();
    return std::format("{},{},{},{},{}\n", name, sums(0), sums(1), sums(2), sums(3));
  }

  static void expect_table(const std::string& table, const std::string& options,
                           const Matrix<double>& expected, const ExpectedLists& expected_lists,
                           int process_count = 1) {
    SCOPED_TRACE(table.substr(0, 300) + options);
    write_file("x.txt", table);
    const ProcessResult result = run_program("convert x.txt -o x.h5 --overwrite " + options, process_count);
    ASSERT_EQ(result.exit_code, 0) << result.standard_error;
    const Matrix<double> actual = read_dataset("x.h5", "X");
    ASSERT_EQ(std::pair(actual.rows(), actual.cols()), std::pair(expected.rows(), expected.cols()));
    EXPECT_EQ(actual, expected);
    const auto file = io::h5::open_file("x.h5");
    for (const auto& [name, expected_prefix] : {std::pair{"sample_names", expected_lists.sample_names},
                                                std::pair{"feature_names", expected_lists.feature_names},
                                                std::pair{"labels", expected_lists.labels}}) {
      const std::string list =
          io::h5::has_object(file, name)
              ? join_values(format_list(io::h5::read_list(io::h5::open_object(file, name))), "|")
              : "";
      EXPECT_EQ(expected_prefix.empty() ? list : list.substr(0, expected_prefix.size()), expected_prefix)
          << name;
    }
  }

  /// Expects an error that names both options, and that each option gives its shape.
  static void expect_question(const std::string& table,
                              const std::map<std::string, std::pair<int, int>>& shape_by_option) {
    SCOPED_TRACE(table);
    write_file("x.txt", table);
    for (const auto& [option, expected_shape] : shape_by_option) {
      expect_input_error("info x.txt", {option});
      const nlohmann::json summary = run_and_parse_summary("info x.txt " + option);
      EXPECT_EQ(summary["samples"], expected_shape.first);
      EXPECT_EQ(summary["features"], expected_shape.second);
    }
  }

  const Matrix<double> x_ = make_values();
};

TEST_F(TableSchema, IdentifiersAnnotationsAndLabelsAreNotFeatures) {
  expect_table(format_table("SampleID,a,b,c,d", "{4},{0}"), "", x_, {"500000|507919", "a|b|c|d"});
  expect_table(format_table(",id,a,b,c,d", "{1},{4},{0}"), "", x_, {"500000|507919", "a|b|c|d"});
  expect_table(format_table("instant,a,b,c,d", "{1},{0}"), "", x_, {"0|1", "a|b|c|d"});
  expect_table(format_table("name,kind,label,a,b,c,d", "s{1},k{3},{3},{0}"), "", x_,
               {"s0|s1", "a|b", "0|1|2|0"});
  expect_table(format_table("name,a,b,c,d,label,Remarks", "s{1},{0},k{3},checked"), "", x_,
               {"s0", "a|b", "k0|k1"});
  expect_table(format_table("name,a,b,c,d,note", "s{1},{0},"), "", x_, {"s0|s1", "a|b|c|d"});
  expect_table(format_table("site,Latitude,Longitude,elevation,a,b,c,d", "s{1},5{3}.5,1.{1},{4},{0}"), "", x_,
               {"s0", "a"});
  expect_table(format_table("year,month,day,a,b,c,d", "2020,{2},{3},{0}"), "", x_,
               {"2020 0 0|2020 0 1", "a"});
  expect_table(format_table("timestamp,a,b,c,d", "1500{4},{0}"), "", x_, {"1500500000", "a"});
  expect_table(format_table("Date;Time;a;b;c;d;;", "1{2}.03.2004;1{3}.00.00;{0};;", ";"), "", x_,
               {"10.03.2004 10.00.00|10.03.2004 11.00.00", "a"});
  expect_table(format_table("Date,a,b,c,d\n,ppb,ppb,ppm,%", "2020-01-{1:02},{0}"), "", x_,
               {"2020-01-00", "a"}, 3);
  expect_table(format_table("Group,numOtus,a,b,c,d", "s{1},4,{0}"), "", x_, {"s0", "a|b"});
  expect_table(format_table("X,Y,a,b,c,d", "{3},{2},{0}"), "", x_, {"", "a|b"});
  write_file("pairs.csv", format_table("userId,movieId", "{2},{4}"));
  expect_input_error("info pairs.csv", {"'movieId' is an identifier", "--keep-columns movieId"});
  for (const std::string units_row : {"unit,-,-,-,-", "meta,,,,", "-,-,-,-,-", ",-,mg/l,-,-"})
    expect_table(format_table("name,a,b,c,d\n" + units_row, "s{1},{0}"), "", x_, {"s0|s1", "a|b"});
}

TEST_F(TableSchema, NumericAxesAreNames) {
  expect_table(format_table("country,2018,2019,2020,2021", "s{1},{0}"), "", x_, {"s0", "2018|2019"});
  expect_table(format_table("scan,4000,3500,3000,2500", "s{1},{0}"), "", x_, {"s0", "4000|3500"});
  expect_table(format_table(",400,450,500,550", "{4},{0}"), "", x_, {"500000", "400|450"});
  expect_table(format_table("400,450,500,550", "{0}"), "", x_, {"", "400|450"});
  expect_table(format_table("Wavenumber,12500,11111,10000,9091\nWavelength,800,900,1000,1100", "s{1},{0}"),
               "", x_, {"s0", "12500"});
  expect_table(format_table("Wavelength (nm),a,b,c,d", "9{1:02}.25,{0}"), "", x_.transpose(),
               {"a|b", "900.25|901.25"});
  expect_table(format_table("m/z,RT,a,b,c,d", "{4}.5,{3}.25,{0}"), "", x_.transpose(), {"a|b", "500000.5"});
}

TEST_F(TableSchema, ReferenceAnalysesAmongWavelengthsAreIgnored) {
  Matrix<double> expected(kRowCount, 8);
  expected << x_, x_;
  expect_table(format_table("sample,octane,900,902,904,906,908,910,912,914", "s{1},8{3}.5,{0},{0}"), "",
               expected, {"s0", "900|902"});
  expect_table(format_table("sample,fat,nm900,nm902,wl_904,wl_906,NIR.908.nm,X910,912.5 nm,914",
                            "s{1},8{3}.5,{0},{0}"),
               "", expected, {"s0", "nm900|nm902"});
}

TEST_F(TableSchema, FeatureNamesDeclareTheOrientation) {
  const std::string genes = format_table("EntrezGeneID,Length,a,b,c,d", "{4},1{4},{0}");
  expect_table(genes, "", x_.transpose(), {"a|b", "500000|507919"}, 2);
  EXPECT_THAT(run_program("info x.txt").standard_output,
              HasSubstr("the samples are the columns because column 1 'EntrezGeneID'"));
  expect_table(format_table("a,b,c,d,Length,GeneID", "{0},1{4},{4}"), "", x_.transpose(), {"a|b", "500000"});
  expect_table(genes, "--samples-in rows", x_, {"500000", "a|b"});
  expect_table(format_table("Hugo_Symbol,Entrez_Gene_Id,a,b,c,d", "G{1},{4},{0}"), "", x_.transpose(),
               {"a", "G0|G1"});
  expect_table(format_table(",a,b,c,d", "ZNF{1},{0}"), "", x_.transpose(), {"a|b", "ZNF0"});
  expect_table(format_table("", "ENSG00000{4},{0}") + "__no_feature,9,9,9,9\n", "", x_.transpose(),
               {"", "ENSG00000500000"});
  expect_table(format_table(",a,b,c,d\nLabel,x,x,y,y", "m{1},{0}"), "", x_.transpose(),
               {"a", "m0", "x|x|y|y"});
  expect_table("Mutation type,Trinucleotide,a,b\nC>A,ACA,1,2\nC>A,ACC,3,4\nC>G,ACA,5,6\nC>G,ACC,7,9\n", "",
               Matrix<double>{{1, 3, 5, 7}, {2, 4, 6, 9}}, {"a|b", "A[C>A]A|A[C>A]C|A[C>G]A|A[C>G]C"});
  expect_table("Strand,Type,a,b\nU,A[C>A]A,1,2\nU,A[C>A]C,3,4\nT,A[C>A]A,5,6\nT,A[C>A]C,7,9\n",
               "--format table", Matrix<double>{{1, 3, 5, 7}, {2, 4, 6, 9}},
               {"a|b", "U A[C>A]A|U A[C>A]C|T A[C>A]A"});
}

TEST_F(TableSchema, FormatsDeclareTheSchema) {
  const auto expect_format = [&](const std::string& table, const std::string& options,
                                 const ExpectedLists& lists) {
    expect_table(table, options, x_.transpose(), lists, 3);
  };
  expect_format(format_table("#1.2\n12\t4\nName\tDescription\t1\t2\t3\t4", "p{1}\tna\t{0}", "\t"), "",
                {"1|2", "p0"});
  expect_format(
      format_table("#1.3\n12\t4\t1\t2\nid\tn\ta\tb\tc\td\ndose\tna\t1\t5\t1\t5\nline\tna\tA\tA\tB\tB",
                   "p{1}\t{4}\t{0}", "\t"),
      "--labels line", {"a|b", "p0", "A|A|B|B"});
  expect_format(format_table("# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta\tb\tc\td",
                             "g{1}\t7;7;7;7\t1;2;3;4\t5;6;7;8\t+;+;+;+\t{4}\t{0}", "\t"),
                "", {"a|b", "g0"});
  expect_format(format_table("# Constructed from biom file\n#OTU ID\t1\tb\tc\td\ttaxonomy",
                             "{4}\t{0}\tk__B; p__A", "\t"),
                "", {"1|b", "500000"});
  expect_format(
      format_table("^DATABASE = Geo\n!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3\tGSM4\tGI",
                   "{4}\tG{1}\t{0}\t{4}", "\t") +
          "!dataset_table_end\n",
      "", {"GSM1", "500000"});
  const std::string series = format_table(
      "!Series_title\t\"T\"\n\n!Sample_title\t\"x\"\t\"x\"\t\"y\"\t\"y\"\n!series_matrix_table_begin\n\"ID_"
      "REF\"\t\"a\"\t\"b\"\t\"c\"\t\"d\"",
      "{4}\t{0}", "\t");
  expect_format(series + "!series_matrix_table_end\n", "--labels Sample_title", {"a|b", "500000", "x|x|y|y"});
  expect_table(format_table("label\tGroup\tnumOtus\tOtu1\tOtu2\tOtu3\tOtu4", "0.03\ts{1}\t4\t{0}", "\t"), "",
               x_, {"s0|s1", "Otu1"});
  expect_table(format_table("label\tGroup\tnumOtus\tOtu1\tOtu2\tOtu3\tOtu4", "unique\ts{1}\t4\t{0}", "\t") +
                   format_table("", "0.01\ts{1}\t4\t{0}", "\t") + format_table("", "0.03\ts{1}\t2\t{2}\t{3}"),
               "", x_, {"s0|s1", "Otu1"}, 2);
  write_file("x.txt", series);
  expect_input_error("info x.txt", {"truncated", "!series_matrix_table_end"}, 2);
  write_file("x.txt", format_table("#1.2\n13\t4\nName\tDescription\ta\tb\tc\td", "p{1}\tna\t{0}", "\t"));
  expect_input_error("info x.txt", {"declares 13 rows", "has 12"});
}

TEST_F(TableSchema, NamedTotalsAreIgnored) {
  expect_table(format_table("name,a,b,c,d", "s{1},{0}") + format_total_row("Sum"), "", x_, {"s0", "a"}, 4);
  expect_table("name,a,b,Total\ns,1,2,3\nt,4,1,5\nTotal,5,3,8\n", "", Matrix<double>{{1, 2}, {4, 1}},
               {"s|t", "a|b"});
}

TEST_F(TableSchema, EachQuestionNamesTheOptionsThatSettleIt) {
  const std::string table = format_table("name,a,b,c,d", "s{1},{0}");
  expect_question(table + format_total_row("All sites"),
                  {{"--drop-rows 'All sites'", {12, 4}}, {"--keep-rows 'All sites'", {13, 4}}});
  expect_question(table + "Mean,9,9,8,9\nSD,1,2,1,1\n",
                  {{"--drop-rows 13-14", {12, 4}}, {"--keep-rows 13-14", {14, 4}}});
  expect_question(table + "Mean,9,9,8,9\n", {{"--drop-rows Mean", {12, 4}}, {"--keep-rows Mean", {13, 4}}});
  expect_question(format_table("name,a,b,c,d,batch", "s{1},{0},{3}"),
                  {{"--drop-columns batch", {12, 4}}, {"--keep-columns batch", {12, 5}}});
  expect_question(format_table("", "4{1:02}.5,{0}"),
                  {{"--row-names yes", {12, 4}}, {"--row-names no", {12, 5}}});
  expect_question(format_table("q,a,b,c,d", "{4},{0}"),
                  {{"--row-names yes", {12, 4}}, {"--row-names no", {12, 5}}});
  const std::string grouped = "name\ta\tb\ns\t1.500\t7\nt\t12\t3\n";
  expect_question(grouped, {{"--decimal point", {2, 2}}, {"--decimal comma", {2, 2}}});
  expect_table(grouped, "--decimal comma", Matrix<double>{{1500, 7}, {12, 3}}, {"s|t", "a|b"});
  expect_table(grouped, "--decimal point", Matrix<double>{{1.5, 7}, {12, 3}}, {"s|t", "a|b"});
}

TEST_F(TableSchema, OrdinaryColumnsRemainFeatures) {
  for (const std::string header : {"length,width,time,mass", "NO,NO2,lipid,acid", "long,energy,start,date"})
    expect_table(format_table(header, "{0}"), "", x_, {"", header.substr(0, 2)});
  expect_table(format_table("x,y,a,b,c,d", "{3},{3},{0}"), "",
               (Matrix<double>(kRowCount, 6) << Eigen::Vector3d(0, 1, 2).replicate(4, 2), x_).finished(),
               {"", "x|y|a"});
  expect_table("a\tb\n1.500\t7\n2.250\t3\n", "", Matrix<double>{{1.5, 7}, {2.25, 3}}, {"", "a|b"});
}

TEST_F(TableSchema, DroppedRowsAndColumnsAreSkippedInEveryBlock) {
  constexpr int kLargeRowCount = 40'000;
  std::string table = "name,a,b,c\n";
  Matrix<double> expected(kLargeRowCount - 20'001, 2);
  Index expected_row = 0;
  for (int row = 0; row < kLargeRowCount; ++row) {
    table += std::format("s{},{},{},{}\n", row, row % 7, row == 1 ? "x" : "1", row);
    if (row == 1 || (row >= 10'000 && row < 30'000)) continue;
    expected.row(expected_row) << row % 7, row;
    ++expected_row;
  }
  table += "Source: invented\n";
  for (const int process_count : {1, 3})
    expect_table(table, "--drop-columns b --drop-rows s1,10001-30000,40001", expected, {"s0|s2", "a|c"},
                 process_count);
  expect_input_error("convert x.txt -o y.h5 --drop-columns b", {"line 40002", "--drop-rows 40001"}, 2);
  expect_input_error("info x.txt --drop-columns e", {"--drop-columns", "'e'"});
  expect_input_error("info x.h5 --drop-rows 1", {"--drop-rows", "only"});
}

}  // namespace
}  // namespace ispnmf::test
