#include <format>

#include <random>

#include "io/format_fixtures.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Tables : public InputFiles {};

/// A random combination of the formatting options with which programs save a table.
struct TableStyle {
  explicit TableStyle(std::mt19937& generator)
      : delimiter(",;\t "[generator() % 4]),
        line_ending(std::array{"\n", "\r\n", "\r"}[generator() % 3]),
        has_header(generator() % 3 > 0),
        has_row_names(generator() % 2 > 0),
        has_short_header(has_row_names && generator() % 2 > 0),
        is_quoted(delimiter == ' ' || generator() % 2 > 0),
        has_decimal_comma(delimiter == ';' && generator() % 2 > 0),
        has_labels(generator() % 3 == 0),
        has_extra_rows(generator() % 2 > 0) {}

  std::string format_cell(const std::string& value) const { return is_quoted ? '"' + value + '"' : value; }

  std::string format_row(const std::vector<std::string>& cells) const {
    return std::format("{}{}", join_values(cells, std::string(1, delimiter)), line_ending);
  }

  std::string format_table(const Matrix<double>& x) const {
    std::string table = has_extra_rows ? "\xEF\xBB\xBFResults" + line_ending + line_ending : "";
    std::vector<std::string> cells;
    if (has_row_names && !has_short_header) cells.push_back(format_cell(""));
    for (Index j = 0; j < x.cols(); ++j) cells.push_back(format_cell(std::format("f{}", j)));
    if (has_labels) cells.push_back(format_cell("kind"));
    if (has_header) table += format_row(cells);
    for (Index i = 0; i < x.rows(); ++i) {
      cells.assign(has_row_names ? 1 : 0, format_cell(std::format("s{}", i)));
      for (Index j = 0; j < x.cols(); ++j)
        std::ranges::replace(cells.emplace_back(format_value(x(i, j))), '.', has_decimal_comma ? ',' : '.');
      if (has_labels) cells.push_back(format_cell(i % 2 == 0 ? "even" : "odd"));
      table += format_row(cells);
      if (has_extra_rows && i % 5 == 1) table += format_row(std::vector<std::string>(cells.size()));
    }
    return table;
  }

  char delimiter;
  std::string line_ending;
  bool has_header;
  bool has_row_names;
  bool has_short_header;
  bool is_quoted;
  bool has_decimal_comma;
  bool has_labels;
  bool has_extra_rows;
};

TEST_F(Tables, EveryStyleRoundTrips) {
  const ThreadCountGuard thread_scope(2);
  std::mt19937 generator(11);
  for (int seed = 0; seed < 60; ++seed) {
    const TableStyle style(generator);
    const bool is_large = seed % 20 == 19;
    const Matrix<double> x = make_random_matrix(is_large ? 900 : 2 + generator() % 9,
                                                is_large ? 90 : 2 + generator() % 4, seed, 0.9);
    const std::string text = style.format_table(x);
    SCOPED_TRACE(text.substr(0, 400));
    write_shared_file("x.txt", seed % 3 == 0 ? compress_gzip(text) : text);
    expect_matrix({"x.txt"}, x);
    const std::vector<std::string> loaded_annotations = load_annotations({"x.txt"});
    EXPECT_EQ(loaded_annotations[0].substr(0, 5), style.has_row_names ? "s0|s1" : "");
    EXPECT_EQ(loaded_annotations[1].substr(0, 5), style.has_header ? "f0|f1" : "");
    EXPECT_EQ(loaded_annotations[2].substr(0, 8), style.has_labels ? "even|odd" : "");
  }
}

TEST_F(Tables, ParsesTheOutputOfCommonPrograms) {
  const std::vector<std::array<std::string, 4>> cases{
      {",0,1\n0,1.5,2\n1,3,4\n", "0|1", "0|1", ""},                          // pandas
      {"\"\",\"V1\",\"V2\"\n\"1\",1.5,2\n\"2\",3,4\n", "1|2", "V1|V2", ""},  // write.csv
      {"\"V1\" \"V2\"\n\"1\" 1.5 2\n\"2\" 3 4\n", "1|2", "V1|V2", ""},       // write.table
      {"\"2019\"\t\"2020\"\n\"a\"\t1.5\t2\n\"b\"\t3\t4\n", "a|b", "2019|2020", ""},
      {"# x y\n1.500000e+00 2.000000e+00\n3.000000e+00 4.000000e+00\n", "", "x|y", ""},      // np.savetxt
      {"   1.5000000e+00   2.0000000e+00\r\n   3.0000000e+00   4.0000000e+00", "", "", ""},  // MATLAB
      {"sep=;\r\nSurvey 2024;;\r\n;;\r\nname;x;y\r\na;1,5;2\r\nb;3;4\r\n;;\r\n", "a|b", "x|y", ""},
      {"#1.2\n2\t2\nName\tDescription\tx\ty\na\tfirst\t1.5\t2\nb\tsecond\t3\t4\n", "x|y", "a|b", ""},
      {"id,\"x\ny\",\"say \"\"z\"\"\"\n\"a, b\",\"1,5\",\"2\"\n\"c\nd\",3,4\n", "a, b|c\nd", "x\ny|say \"z\"",
       ""},
      {"x,y,\n1.5,2,\n3,4,\n", "", "x|y", ""},
      {"x,y\n1.5,2,\n3,4,\n", "", "x|y", ""},
      {",,\n,x,y\n,1.5,2\n,3,4\n", "", "x|y", ""},
      {"#1,1.5,2\n#2,3,4\n", "#1|#2", "", ""},
      {"x, y\n 1.5 , +2\n3,\t4 \n", "", "x|y", ""},
      {"id,400,410\n7,1.5,2\n9,3,4\n", "7|9", "400|410", ""},

      {"1.5,2,setosa\n3,4,virginica\n", "", "", "setosa|virginica"},
      {"taxon,x,y\nk;p;c,1.5,2\n5\" disk,3,4\n", "k;p;c|5\" disk", "x|y", ""}};
  for (const auto& [text, expected_sample_names, expected_feature_names, expected_labels] : cases) {
    SCOPED_TRACE(text);
    write_shared_file("x.csv", text);
    expect_matrix({"x.csv"}, Matrix<double>{{1.5, 2}, {3, 4}});
    EXPECT_THAT(load_annotations({"x.csv"}),
                ElementsAre(expected_sample_names, expected_feature_names, expected_labels));
  }
}

TEST_F(Tables, InvalidTablesAreRejectedWithLineAndColumn) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1,2,3\n4,5\n6,7,8\n", "line 2: the row has 2 cells, but the other rows have 3"},
      {"1,2\n4,5,6\n6,7,8\n", "line 1: the row has 2 cells"},
      {"a,1,2,3,4\nb,1\nc,2\n", "line 1: the row has 5 cells"},
      {"5\n4,5,6\n6,7,8\n", "line 1: the row has 1 cell,"},
      {"a,b\n1,2\n3,4\n\n5,6,7\n", "line 5: the row has 3 cells"},
      {"a,b,c,d\n1,2\n3,4\n", "line 1: the header has 4 cells"},
      {"a,b\n1,2\n3,four\n", "line 3, column 2 'b': 'four' is not a number"},
      {"a,b\none,2\n3,4\n5,6\n", "line 2, column 1 'a': 'one'"},
      {"#DIV/0!,2\n3,4\n5,6\n", "line 1, column 1: '#DIV/0!'"},
      {"1,x,3\n4,5,6\n", "line 1, column 2: 'x'"},
      {"a,b,c\n1,,3\n4,5,6\n", "line 2, column 2 'b': the cell is empty"},
      {"a,b,c\n1,2,\n4,5,6\n", "line 2, column 3 'c': the cell is empty"},
      {",2,7\n4,5,6\n", "line 1, column 1: the cell is empty"},
      {"a,b\nNA,2\nNA,4\n", "line 2, column 1 'a': the cell is 'NA'"},
      {"a,b\n5%,2\n6%,4\n", "'5%' is not a number"},
      {"a;b\n1.234;2\n3;4\n", "may be a decimal or a thousands separator"},
      {"a\tb\n1,234\t2\n3\t4\n", "may be a decimal or a thousands separator"},
      {"a;b\n1,5;2\n1.234;4\n", "line 3, column 1 'a': '1.234'"},
      {"0,1,2\n3,4,5\n", "--header yes or --header no"},
      {"n,x\na,1\nb,2\nTotal,4\n", "row 3 'Total' is ambiguous"},
      {"a,b\n\"open,2\n3,4\n", "line 2: a quote"},
      {"n,x\nM\xFCller,1\nb,2\n", "line 2: 'Mller' is not UTF-8"},
      {"\xFF\xFE"
       "1",
       "UTF-16"},
      {"a,b\n", "not a numeric table"}};
  for (const auto& [text, expected_message] : cases) {
    write_shared_file("x.csv", text);
    EXPECT_THAT(get_input_error({"x.csv"}), HasSubstr(expected_message)) << text;
  }
}

TEST_F(Tables, OptionsOverrideLayoutDetection) {
  write_shared_file("x.csv", "0,1,2\n3,4,5\n6,7,8\n");
  expect_matrix({.path = "x.csv", .has_header = false}, Matrix<double>{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}});
  expect_matrix({.path = "x.csv", .has_header = true, .has_row_names = true}, Matrix<double>{{4, 5}, {7, 8}});
  write_shared_file("x.csv", "label,x,y\n7,1,2\n7,3,4\n");
  EXPECT_THAT(load_annotations({"x.csv"}), ElementsAre("", "x|y", "7|7"));
  write_shared_file("x.csv", "x,group,y\n1,7,2\n3,8,4\n");
  for (const char* column : {"group", "2"}) {
    EXPECT_TRUE(is_near(load_matrix({"x.csv", "", column}), Matrix<double>{{1, 2}, {3, 4}}, 0));
    EXPECT_THAT(load_annotations({"x.csv", "", column}), ElementsAre("", "x|y", "7|8"));
  }
}

TEST_F(Tables, ParsesCommonLabelFileLayouts) {
  write_shared_file("x.csv", "id,x,y,z,u,v\na,1,2,0,0,0\nb,3,4,0,0,0\nc,5,6,0,0,0\n");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"T cell\nB cell\nT cell\n", "T cell|B cell|T cell"},
      {"\xEF\xBB\xBFkind\r\nT\r\nB\r\n\r\nT", "T|B|T"},
      {"T, naive\nB\nNA\n", "T, naive|B|"},
      {"y\n1.0\n2.0\n1.0\n", "1|2|1"},
      {"1 2 1\n", "1|2|1"},
      {"1,2,1", "1|2|1"},
      {"\"x\"\n\"1\" \"T\"\n\"2\" \"B\"\n\"3\" \"T\"\n", "T|B|T"},
      {",0\n0,5\n1,6\n2,5\n", "5|6|5"},
      {"Barcode,Cluster\nc,3\nextra,9\na,1\nb,2\n", "1|2|3"},
      {"kind,id\nB,b\nT,a\nNK,c\n", "T|B|NK"},
      {"id;age;class\nb;30;B\na;31;T\nc;32;\n", "T|B|"},
      {encode_npy("<i8", {3}, pack_numbers({4, 5, 4}, "<i8")), "4|5|4"},
      {encode_npy("<U1", {3}, pack_numbers({84, 0, 0, 0, 233, 0, 0, 0, 84, 0, 0, 0}, "|u1")), "T|\u00E9|T"}};
  for (const auto& [bytes, expected_labels] : cases) {
    write_shared_file("labels", bytes);
    EXPECT_EQ(load_annotations({"x.csv", "", "labels"})[2], expected_labels) << bytes;
  }
  const std::vector<std::pair<std::string, std::string>> invalid_cases{
      {"1\n2\n1\n2\n", "4 labels, but there are 3 samples"},
      {"y\n1\n2\n", "2 labels"},
      {"1\n2\n1\n2\n1\n", "--samples-in columns"},
      {"a,1\nb,2\nd,1\n", "the sample 'c'"},
      {"a,1,1\nb,2,1\nc,1,1\n", "3 columns"}};
  for (const auto& [bytes, expected_message] : invalid_cases) {
    write_shared_file("labels", bytes);
    EXPECT_THAT(get_input_error({"x.csv", "", "labels"}), HasSubstr(expected_message)) << bytes;
  }
}

}  // namespace
}  // namespace ispnmf::test
