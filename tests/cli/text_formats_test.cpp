#include <zip.h>

#include <format>
#include <regex>

#include "io/hdf5/hdf5.hpp"
#include "ispnmf/format.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using testing::ElementsAre;

class TextFormats : public ProgramTest {
 protected:
  /// Converts the input in `arguments` to out.h5, and returns its matrix in dense form.
  static Matrix<double> convert_input(const std::string& arguments, int process_count = 1) {
    const nlohmann::json summary =
        run_and_parse_summary("convert " + arguments + " -o out.h5 --overwrite", process_count);
    if (!summary.at("sparse").get<bool>()) return read_dataset("out.h5", "X");
    const Matrix<double> offsets = read_dataset("out.h5", "X/indptr");
    const Matrix<double> indices = read_dataset("out.h5", "X/indices");
    const Matrix<double> values = read_dataset("out.h5", "X/data");
    Matrix<double> x = Matrix<double>::Zero(offsets.size() - 1, summary.at("features").get<Index>());
    for (Index row = 0; row < x.rows(); ++row) {
      for (auto entry = static_cast<Index>(offsets(row)); entry < static_cast<Index>(offsets(row + 1));
           ++entry)
        x(row, static_cast<Index>(indices(entry))) = values(entry);
    }
    return x;
  }

  static void expect_matrix(const std::string& arguments, const Matrix<double>& expected,
                            int process_count = 1) {
    SCOPED_TRACE(arguments);
    const Matrix<double> actual = convert_input(arguments, process_count);
    ASSERT_EQ(actual.rows(), expected.rows());
    ASSERT_EQ(actual.cols(), expected.cols());
    EXPECT_EQ(actual, expected);
  }

  static std::vector<std::string> read_output_list(const std::string& name) {
    return format_list(io::h5::read_list(io::h5::open_object(io::h5::open_file("out.h5"), name)));
  }

  static void write_archive(const std::string& path, const std::map<std::string, std::string>& members) {
    zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : members)
      zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    ASSERT_EQ(zip_close(archive), 0);
  }

  /// Writes a workbook with the sheets "first" and "second". Style 1 is a date, and style 2 is not.
  static void write_workbook(const std::string& first_rows, const std::string& second_rows) {
    write_archive(
        "book.xlsx",
        {{"xl/workbook.xml",
          R"(<workbook><sheets><sheet name="first" r:id="a"/><sheet name="second" r:id="b"/></sheets></workbook>)"},
         {"xl/_rels/workbook.xml.rels",
          R"(<Relationships><Relationship Id="a" Target="1.xml"/><Relationship Id="b" Target="/xl/2.xml"/>)"
          R"(<Relationship Type="x/sharedStrings" Target="strings.xml"/>)"
          R"(<Relationship Type="x/styles" Target="styles.xml"/></Relationships>)"},
         {"xl/strings.xml",
          R"(<sst><si><t>a, "b"</t></si><si><r><t>c</t></r><r><t>d</t></r><rPh><t>e</t></rPh></si></sst>)"},
         {"xl/styles.xml",
          R"(<styleSheet><numFmt numFmtId="164" formatCode="[Red]0.0&quot; mg&quot;"/>)"
          R"(<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></styleSheet>)"},
         {"xl/1.xml", "<sheetData>" + first_rows + "</sheetData>"},
         {"xl/2.xml", "<sheetData>" + second_rows + "</sheetData>"}});
  }

  /// Returns the entries of kRatings, each formatted with `pattern` from its row key, column key and value.
  static std::string format_ratings(std::string_view pattern) {
    std::string text;
    for (Index row = 0; row < kRatings.rows(); ++row) {
      for (Index column = 0; column < kRatings.cols(); ++column) {
        const Index row_key = row + 1;
        const Index column_key = 5 * (column + 1);
        if (const double value = kRatings(row, column); value != 0)
          text += std::vformat(pattern, std::make_format_args(row_key, column_key, value));
      }
    }
    return text;
  }

  static inline const Matrix<double> kRatings{{0, 5, 3, 1}, {4, 0, 2.5, 0}, {1, 1, 0, 2}, {0, 3, 0, 4}};
  static inline const Matrix<double> kSmallMatrix{{1, 2.5}, {3, 4}};
};

TEST_F(TextFormats, HelpListsEveryFormat) {
  write_file("x.csv", "1,2\n3,4\n");
  const std::string message = run_program("info x.csv --format unknown").standard_error;
  std::smatch match;
  ASSERT_TRUE(std::regex_search(message, match, std::regex("expected one of (.*), documents")));
  EXPECT_THAT(std::regex_replace(run_program("info --help").standard_output, std::regex("\\s+"), " "),
              HasSubstr(match.str(1) + " or documents"));
}

TEST_F(TextFormats, RejectsOptionsThatDoNotApply) {
  write_file("x.csv", "1,2\n3,4\n");
  write_dense_matrix("x.h5", kSmallMatrix);
  expect_input_error("info x.csv --sheet 1", {"--sheet"});
  expect_input_error("info x.csv --format idx", {"does not match --format idx"});
  expect_input_error("info x.h5 --encoding cp1252", {"--encoding"});
  expect_input_error("info x.h5 --drop-rows 1", {"--drop-rows"});
}

TEST_F(TextFormats, DecodesTablesAndLabelFiles) {
  write_file("x.csv", "name,a,b\nM\xFCller,1,2.5\n\x80uro,3,4\n");
  write_file("labels.txt", "caf\xE9\nth\xE9\n");
  expect_input_error("info x.csv", {"--encoding cp1252"});
  expect_input_error("info x.csv --encoding ascii", {"offset 10", "--encoding"}, 2);
  expect_input_error("info x.csv --encoding unknown", {"unknown --encoding"});
  expect_matrix("x.csv --encoding cp1252 --labels labels.txt", kSmallMatrix, 2);
  EXPECT_THAT(read_output_list("sample_names"), ElementsAre("Müller", "€uro"));
  EXPECT_THAT(read_output_list("labels"), ElementsAre("café", "thé"));

  std::string utf16 = "\xFF\xFE";
  for (const char character : std::string("a\tb\r\n1\t2.5\r\n3\t4\r\n")) utf16 += {character, '\0'};
  write_file("x.txt", utf16);
  expect_input_error("info x.txt", {"--encoding utf-16"});
  expect_matrix("x.txt --encoding utf-16", kSmallMatrix);
}

TEST_F(TextFormats, NumericTripletsRequireTheFormatOption) {
  for (const std::string& text :
       {"userId,movieId,rating,timestamp\n" + format_ratings("{},{},{},1500457425\n"),
        format_ratings("{}\t{}\t{}\t881250949\n"), format_ratings("{} {} {}\n")}) {
    write_file("x.txt", text);
    expect_input_error("info x.txt", {"--format triplets", "--format table"});
    expect_matrix("x.txt --format triplets", kRatings);
  }
  EXPECT_THAT(read_output_list("feature_names"), ElementsAre("5", "10", "15", "20"));
  EXPECT_EQ(run_and_parse_summary("info x.txt --format table")["samples"], 10);
  write_file("x.dat", format_ratings("{}::{}::{}::978300760\n"));
  expect_matrix("x.dat", kRatings, 3);
}

TEST_F(TextFormats, RepeatedSampleKeyIsNeverReadAsAWideTable) {
  for (const char* text :
       {"userId,movieId,rating,timestamp\n1,10,4,964982703\n1,30,3,964981247\n2,60,5,964982224\n",
        "user,movie,rating\n7,a,4\n7,b,3\n", "user,movie,rating\n7,a,4\n7,a,3\n8,b,5\n8,b,1\n"}) {
    write_file("x.csv", text);
    expect_input_error("info x.csv", {"--format triplets", "--format table"});
  }
}

TEST_F(TextFormats, SpectralHeadingsHaveUnitsAndPrefixes) {
  for (const std::string heading : {"Raman shift / cm^-1", "Wavenumber 1/cm", "wavelength_nm"}) {
    write_file("x.csv", heading + ",Counts\n12.5,821\n14.4,659\n16.3,702\n");
    expect_matrix("x.csv", Matrix<double>{{821, 659, 702}});
  }
  write_file("x.csv", "Brix,wl1,wl2,wl3,wl4,wl5,wl6,wl7,wl8\n15.5,1,4,2,8,5,7,3,6\n16.7,9,2,6,5,3,1,8,4\n");
  expect_matrix("x.csv", Matrix<double>{{1, 4, 2, 8, 5, 7, 3, 6}, {9, 2, 6, 5, 3, 1, 8, 4}});
}

TEST_F(TextFormats, ReadsLongTables) {
  const std::string text = "gene;sample;count\ng1;a;1\ng2;a;2,5\ng2;b;4\ng1;b;3\n";
  write_file("x.csv", text);
  expect_matrix("x.csv", kSmallMatrix, 4);
  EXPECT_THAT(read_output_list("sample_names"), ElementsAre("a", "b"));
  write_file("x.csv", "count,sample,gene\n1,a,g1\n2.5,a,g2\n3,b,g1\n4,b,g2\n");
  expect_matrix("x.csv", kSmallMatrix);
  write_file("x.csv", "sample,gene,count\na,g1,#DIV/0!\na,g2,2.5\nb,g1,3\nb,g2,4\n");
  expect_input_error("info x.csv", {"line 2", "#DIV/0!"});
  write_file("x.csv", text + "g1;a;7\n");
  expect_input_error("info x.csv --format triplets", {"'g1' and 'a'", "several lines"}, 2);
  write_file("x.csv", "sample,gene,count,tpm\na,g1,9,1\na,g2,9,2.5\nb,g1,9,3\nb,g2,9,4\n");
  expect_input_error("info x.csv", {"--format triplets --drop-columns 4"});
  expect_matrix("x.csv --format triplets --drop-columns count", kSmallMatrix);
  write_file("x.csv", "a,1,x\na,2,y\nb,3,x\nb,4,y\nc,5\n");
  expect_input_error("info x.csv", {"line 5", "2 cells"});
}

TEST_F(TextFormats, ReadsBagOfWordsLibsvmAndFortranExponents) {
  write_file("docword.txt", "2\n3\n2\n1 2 5\n2 1 7\n");
  expect_matrix("docword.txt", Matrix<double>{{0, 5, 0}, {7, 0, 0}}, 2);
  write_file("vocab.txt", "ant\r\nbee\r\ncat\r\n");
  convert_input("docword.txt");
  EXPECT_THAT(read_output_list("feature_names"), ElementsAre("ant", "bee", "cat"));
  write_file("vocab.txt", "ant\nbee\n");
  expect_input_error("info docword.txt", {"vocab.txt", "has 2 words", "declares 3"}, 2);
  write_file("x.svm", "# comment\n+1 qid:3 1:2 3:0.5 # note\n-1\n\n+1 2:4\n");
  expect_matrix("x.svm", Matrix<double>{{2, 0, 0.5}, {0, 0, 0}, {0, 4, 0}}, 4);
  EXPECT_EQ(run_and_parse_summary("info x.svm")["classes"], 2);
  write_file("x.svm", "1 0:1 1:2.5\n2 0:3 1:4\n");
  expect_matrix("x.svm", kSmallMatrix);
  write_file("x.svm", "1 1:1\n2 1:x\n");
  expect_input_error("info x.svm", {"line 2", "'1:x'"}, 2);
  write_file("x.mtx", "%%MatrixMarket matrix array real general\n2 2\n1.0D+00\n3\n25d-1\n+4e0\n");
  expect_matrix("x.mtx", kSmallMatrix);
}

TEST_F(TextFormats, ReadsWorkbooks) {
  const std::string rows =
      R"(<row r="2"><c r="B2" t="s"><v>0</v></c><c t="s"><v>1</v></c></row>)"
      R"(<row><c s="1"><v>45292</v></c><c><v>1</v></c><c s="2"><f>5/2</f><v>2.5</v></c></row>)"
      R"(<row><c t="inlineStr"><is><t>total mass</t></is></c><c><v>3</v></c><c><v>4</v></c></row>)";
  write_workbook("", rows);
  expect_matrix("book.xlsx", kSmallMatrix, 2);
  EXPECT_THAT(read_output_list("feature_names"), ElementsAre("a, \"b\"", "cd"));
  EXPECT_THAT(read_output_list("sample_names"), ElementsAre("2024-01-01", "total mass"));
  const std::string notes = R"(<row><c t="inlineStr"><is><t>Table 1</t></is></c></row>)";
  write_workbook(notes, rows);
  expect_matrix("book.xlsx", kSmallMatrix);
  write_workbook(rows, notes);
  expect_matrix("book.xlsx", kSmallMatrix);
  write_workbook("<row><c><f>1+1</f></c></row>", rows);
  expect_input_error("info book.xlsx --sheet first", {"row 1, column 1", "no stored result"});
  write_workbook("<row><c><v>7</v></c></row>", rows);
  expect_input_error("info book.xlsx", {"'first', 'second'", "--sheet"}, 2);
  expect_input_error("info book.xlsx --sheet 3", {"no sheet '3'"});
  expect_matrix("book.xlsx --sheet second", kSmallMatrix);
  expect_matrix("book.xlsx --sheet 2", kSmallMatrix);
}

TEST_F(TextFormats, ReadsZippedTablesAndPaddedGzipMembers) {
  write_archive("x.zip", {{"x.csv", "1,2.5\n3,4\n"}, {"README.txt", "text"}, {"__MACOSX/._x.csv", "data"}});
  expect_matrix("x.zip", kSmallMatrix, 2);
  write_archive("x.zip", {{"a.csv", "7,8\n"}, {"b.csv", "1,2.5\n3,4\n"}});
  expect_input_error("info x.zip", {"'a.csv', 'b.csv'", "--dataset"});
  expect_matrix("x.zip --dataset b.csv", kSmallMatrix);
  run_shell("(echo 1,2.5 | gzip; head -c 200000 /dev/zero; echo 3,4 | gzip; head -c 9 /dev/zero) > x.gz");
  expect_matrix("x.gz", kSmallMatrix);
}

TEST_F(TextFormats, NamesUnsupportedFormatsWithAConversionCommand) {
  std::filesystem::create_directory("x.zarr");
  write_file("x.zarr/zarr.json", "{}");
  EXPECT_THAT(run_program("info x.zarr").standard_error, HasSubstr("anndata.read_zarr('x.zarr')"));
  std::filesystem::remove_all("x.zarr");
  for (const auto& [bytes, name] : std::map<std::string, std::string>{
           {std::string("X\n\0\0\0\3", 6), ".rds"},
           {"RDX3\nX\n", ".RData"},
           {"##TITLE=a\n##JCAMP-DX=4.24\n450 1 2\n", "JCAMP-DX"},
           {"% a\n@RELATION a\n@DATA\n1,2\n", "ARFF"},
           {"PAR1\x15", "Parquet"},
           {"\xD0\xCF\x11\xE0", ".xls"},
           {"\x80\x04", "pickle"},
           {"[[1, 2],\n[3, 4]]", "JSON"},
           {"# Created by Octave\n# name: X\n# type: sparse matrix\n1 1 2\n", "Octave"}}) {
    write_file("input", bytes);
    expect_input_error("info input", {name, "convert it with: ", "'input'"});
  }
  write_file("input",
             "# Created by Octave\n# name: X\n# type: matrix\n# rows: 2\n# columns: 2\n 1 2.5\n 3 4\n");
  EXPECT_EQ(convert_input("input"), kSmallMatrix);
}

TEST_F(TextFormats, LimitsTheUnpackedSize) {
  if (kIsSanitized) GTEST_SKIP() << "the address sanitizer cannot run under ulimit";
  run_shell(
      "head -c 20000000 /dev/zero | tr '\\0' 1 | gzip > part.gz; for i in $(seq 200); do cat part.gz; done > "
      "x.gz");
  const ProcessResult result = run_shell("ulimit -v 1000000; " + build_command_line("info x.gz"));
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.standard_error, HasSubstr("400 times its compressed size"));

  std::string rows = R"(<row><c r="XFD1"><v>1</v></c></row>)";
  for (int row = 0; row < 70'000; ++row) rows += "<row><c><v>1</v></c></row>";
  write_workbook(rows, "");
  expect_input_error("info book.xlsx", {"the workbook unpacks to more than the limit"});
}

TEST_F(TextFormats, InfoRejectsAShapeThatTheEntriesContradict) {
  std::string table;
  for (int row = 0; row < 100; ++row) table += "1.5,2.5\n";
  write_file("x.csv", table + "1,2,3\n");
  expect_input_error("info x.csv", {"line 101"}, 2);
  write_file("docword.txt", "2\n2\n2\n1 2 5\n3 1 7\n");
  expect_input_error("info docword.txt", {"line 5", "row index"}, 2);
}

}  // namespace
}  // namespace ispnmf::test
