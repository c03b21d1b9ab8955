#include <format>

#include "io/hdf5/hdf5.hpp"
#include "ispnmf/format.hpp"
#include "support/program/program.hpp"

namespace ispnmf::test {
namespace {

using testing::ElementsAre;

class Documents : public ProgramTest {
 protected:
  using TermCounts = std::vector<std::map<std::string, double>>;

  static std::vector<std::string> read_string_list(const std::string& path, const std::string& name) {
    return format_list(io::h5::read_list(io::h5::open_object(io::h5::open_file(path), name)));
  }

  static void write_documents(const std::map<std::string, std::string>& texts_by_path) {
    for (const auto& [path, contents] : texts_by_path) {
      std::filesystem::create_directories(std::filesystem::path(path).parent_path());
      write_file(path, contents);
    }
  }

  /// Writes docs/, with two topics of three documents each.
  static void write_topic_corpus() {
    write_documents({{"docs/space/1.txt", "The comets orbiting a distant star."},
                     {"docs/space/2.txt", "Planets and comets: a telescope finds planets."},
                     {"docs/space/10.txt", "Telescopes watch the stars, and planets orbiting stars"},
                     {"docs/food/1.txt", "Baking bread with flour and butter."},
                     {"docs/food/2.txt", "The cakes need sugar, flour and baking."},
                     {"docs/food/3.txt", "Bread, butter and sugar for a cake; more cakes"}});
  }

  /// Converts the input in `arguments` to out.h5, and returns the counts of each document by feature name.
  static TermCounts convert_documents(const std::string& arguments, int process_count = 1) {
    run_and_parse_summary("convert " + arguments + " -o out.h5 --overwrite", process_count);
    const std::vector<std::string> names = read_string_list("out.h5", "feature_names");
    const Matrix<Index> offsets = read_dataset("out.h5", "X/indptr").cast<Index>();
    const Matrix<Index> indices = read_dataset("out.h5", "X/indices").cast<Index>();
    const Matrix<double> values = read_dataset("out.h5", "X/data");
    TermCounts counts(offsets.size() - 1);
    for (Index j = 0; j < std::ssize(counts); ++j) {
      for (Index e = offsets(j); e < offsets(j + 1); ++e) counts[j][names.at(indices(e))] = values(e);
    }
    return counts;
  }
};

TEST_F(Documents, DirectoryHasFileNamesAndSubdirectoryLabels) {
  write_documents({{"d/a/10.txt", "Red red green"},
                   {"d/a/2.md", "\xEF\xBB\xBFgreen\r\n"},
                   {"d/b/empty", ""},
                   {"d/b/.hidden", std::string(3, '\0')}});
  ASSERT_EQ(run_shell("echo blue | gzip >d/b/z.txt.gz").exit_code, 0);
  EXPECT_EQ(convert_documents("d"),
            (TermCounts{{{"green", 1}}, {{"red", 2}, {"green", 1}}, {}, {{"blue", 1}}}));
  EXPECT_THAT(read_string_list("out.h5", "sample_names"),
              ElementsAre("a/2.md", "a/10.txt", "b/empty", "b/z.txt.gz"));
  EXPECT_THAT(read_string_list("out.h5", "labels"), ElementsAre("a", "a", "b", "b"));
  EXPECT_EQ(run_and_parse_summary("info d").at("classes"), 2);
}

TEST_F(Documents, LinesTablesAndJsonLinesGiveTheSameCounts) {
  const TermCounts expected{{{"red", 2}, {"café", 1}}, {}, {{"green", 1}}};
  write_file("d.txt", "red, \"red\" café\r\n\r\ngreen\r\n\r\n");
  write_file("kinds.txt", "x\ny\nx\n");
  write_file("d.csv", "Title\nid;Body;kind\np;\"red;" + std::string(200, '\n') +
                          "\"\"red\"\"\ncafé\";x\nq;;y\n\nr;green;x\n");
  write_file("d.jsonl", R"({"id": "p", "body": "red\nred caf\u00e9", "kind": "x", "tags": [1]}

{"id": "q", "body": null, "kind": "y"}
{"kind": "x", "body": "green", "id": "r"})");
  for (const int process_count : {1, 4}) {
    for (const std::string arguments :
         {"d.txt --format documents --labels kinds.txt", "d.csv --text-column body --labels kind",
          "d.jsonl --text-column body --labels kind"}) {
      SCOPED_TRACE(arguments);
      EXPECT_EQ(convert_documents(arguments, process_count), expected);
      EXPECT_THAT(read_string_list("out.h5", "labels"), ElementsAre("x", "y", "x"));
      EXPECT_EQ(read_string_list("out.h5", "sample_names").at(2),
                arguments.contains("d.txt") ? "d.txt:3" : "r");
    }
  }
  write_file("d.tsv", "1\tred red café\n2\t\n3\tgreen\n");
  EXPECT_EQ(convert_documents("d.tsv --header no --text-column 2"), expected);
}

TEST_F(Documents, EachOptionSelectsItsTerms) {
  write_file("d.txt", "The runner runs\nthe runners running\nthe runners run x\n");
  write_file("ignored.txt", "# run\nRUNNERS, x\n");
  const auto list_terms = [](const std::string& options) {
    convert_documents("d.txt " + options);
    return join_values(read_string_list("out.h5", "feature_names"), ",");
  };
  EXPECT_EQ(list_terms("--min-word-length 4"), "runner,runners,running,runs");
  EXPECT_EQ(list_terms("--stop-words auto,ignored.txt"), "run,runner,running,runs");
  EXPECT_EQ(list_terms("--stop-words ignored.txt --min-df 2"), "the");
  EXPECT_EQ(list_terms("--max-df 0.67 --min-df 2"), "runners");
  EXPECT_EQ(list_terms("--max-terms 2"), "runners,the");
  // The most frequent form names a term, and of equally frequent forms the first in byte order.
  EXPECT_EQ(list_terms("--stem yes --bigrams yes --min-df 3"), "run,runners,runner runs,the,the runners");
  write_file("d.txt", "Die Häuser und das Haus der Häuser\n");
  EXPECT_EQ(convert_documents("d.txt --language german --stem yes --stop-words auto"),
            (TermCounts{{{"häuser", 3}}}));
}

TEST_F(Documents, LogCountsWhatEachStepKept) {
  write_file("d.txt", "the comet comets\nthe comet moon\nthe\nstar\n42\n");
  const ProcessResult result = run_program("info d.txt --preset text --min-df 2");
  for (const char* line : {"characters: 4 documents, 5 terms", " words): 3 documents, 4 terms",
                           "--stem (english): 3 documents, 3 terms", "--min-df 2: 2 documents, 1 terms"})
    EXPECT_THAT(result.standard_output, HasSubstr(line));
}

TEST_F(Documents, VocabularyIsTheSameOnAnyNumberOfProcessesAndThreads) {
  constexpr std::array kSuffixes{"", "s", "ing", "ed"};
  std::string lines;
  for (unsigned i = 0; i < 6000; ++i) {
    const unsigned hash = (i * i * 2654435761U) >> 12;
    lines +=
        std::format("{}{}ork{}{}", static_cast<char>('a' + hash % 26), static_cast<char>('A' + hash / 26 % 9),
                    kSuffixes[hash / 512 % 4], hash % 11 == 0 ? '\n' : ' ');
  }
  write_file("d.txt", lines);
  const std::string arguments = "d.txt --preset text --bigrams yes --min-df 2 --max-terms 300 --threads ";
  const TermCounts expected = convert_documents(arguments + "1");
  const std::vector<std::string> expected_names = read_string_list("out.h5", "feature_names");
  ASSERT_EQ(expected_names.size(), 300);
  for (const int process_count : {1, 2, 3}) {
    EXPECT_EQ(convert_documents(arguments + "3", process_count), expected);
    EXPECT_EQ(read_string_list("out.h5", "feature_names"), expected_names);
  }
}

TEST_F(Documents, ModelRepeatsItsTokenizationOnNewDocumentsAndQueries) {
  write_topic_corpus();
  write_file("ignored.txt", "telescope");
  const std::string fit_command =
      "fit docs --preset text --min-df 2 --stop-words auto,ignored.txt -r 2 --clusters 2 --labels labels -o "
      "m.h5";
  EXPECT_EQ(run_and_parse_summary(fit_command, 2).at("accuracy"), 1);
  EXPECT_THAT(read_string_list("m.h5", "feature_names"),
              ElementsAre("baking", "bread", "butter", "cakes", "comets", "flour", "orbiting", "planets",
                          "stars", "sugar"));
  EXPECT_THAT(run_program(fit_command).standard_output, HasSubstr("already finished"));
  std::filesystem::remove("ignored.txt");

  const nlohmann::json hits =
      run_and_parse_summary("search m.h5 comet orbits", 2).at("results")[0].at("hits");
  for (int i = 0; i < 3; ++i)
    EXPECT_THAT(hits[i].at("name").get<std::string>(), testing::StartsWith("space/"));
  expect_input_error("search m.h5 the quasars", {"none of the words: 'quasars', 'the'"});

  // The first line has the stems of food/1.txt. Its coefficients do not depend on the other documents.
  write_file("new.txt", "BAKED breads, flours, buttered quasars\nan orbit of a planet\n");
  write_file("kinds.txt", "food\nspace\n");
  run_and_parse_summary("transform m.h5 docs -o all.h5");
  run_and_parse_summary("transform m.h5 new.txt -o new.h5", 3);
  EXPECT_TRUE(read_dataset("new.h5", "H").row(0).isApprox(read_dataset("all.h5", "H").row(0), 1e-4));
  EXPECT_TRUE(read_dataset("all.h5", "H").isApprox(read_dataset("m.h5", "H"), 0.02));
  EXPECT_EQ(
      run_and_parse_summary("classify m.h5 new.txt --labels kinds.txt --voters 1 -o c.h5").at("accuracy"), 1);
  expect_input_error("transform m.h5 new.txt --stem no -o x.h5", {"--stem", "as the model's"});
  write_file("new.txt", "quasars\n");
  expect_input_error("transform m.h5 new.txt -o x.h5", {"none of the model's 10 terms"}, 2);
}

TEST_F(Documents, AbsentWordIsZeroWithoutTfidf) {
  write_topic_corpus();
  run_and_parse_summary("fit docs --preset text --min-df 2 --preprocess none --normalize none -r 2 -o m.h5");
  write_file("new.txt", "bread flour\n");
  write_file("new.csv", "name,bread,flour\nx,1,1\n");
  const double error = run_and_parse_summary("transform m.h5 new.txt -o a.h5").at("relative_error");
  EXPECT_GT(error, 0.5);
  EXPECT_NEAR(run_and_parse_summary("transform m.h5 new.csv -o b.h5").at("relative_error"), error, 1e-5);
}

TEST_F(Documents, StoppedJobResumesAndRankGivesAModel) {
  write_topic_corpus();
  const std::string command = "fit docs --preset text --min-df 2 -r 2 --max-iter 5 --tol 0 ";
  run_and_parse_summary(command + "-o whole.h5");
  ASSERT_EQ(run_program(command + "-o docs/split.h5 --time-limit 0.001").exit_code, 75);
  expect_input_error(command + "--stem no -o docs/split.h5", {"--stem was yes and is now no"});
  run_and_parse_summary(command + "-o docs/split.h5");
  EXPECT_EQ(read_dataset("docs/split.h5", "W"), read_dataset("whole.h5", "W"));
  expect_input_error(command + "-o docs/food/1.txt --overwrite", {"would replace the input"});

  run_and_parse_summary("rank docs --preset text --min-df 2 --ranks 2 -o rank.h5");
  EXPECT_EQ(run_and_parse_summary("search rank.h5 baked --top 1").at("results")[0].at("hits").size(), 1);
}

TEST_F(Documents, PresetLeavesMatricesAndImagesAsTheyAre) {
  write_file("counts.csv", "title,text,bread\nx,1,2\ny,0,3\nz,4,0\n");
  write_file("counts.txt", "1 2\n0 3\n4 0\n");
  write_file("triplets.txt", "x text 1\nx bread 2\ny bread 3\nz text 4\n");
  const std::string image = "P2 2 1 255 1 2\n";
  write_documents(
      {{"images/1.pgm", image}, {"images/2.pgm", image}, {"images/3", image}, {"images/README", "a"}});
  for (const std::string input :
       {"counts.csv", "counts.txt", "triplets.txt", "images", "images --preset text"}) {
    const nlohmann::json summary =
        run_and_parse_summary("info " + input + (input.contains('.') ? " --preset text" : ""));
    EXPECT_EQ(summary.at("samples"), 3) << input;
    EXPECT_EQ(summary.at("features"), 2) << input;
  }
  EXPECT_THAT(run_program("info counts.txt --preset text").standard_output,
              HasSubstr("for a document on each line, pass --format documents"));
  write_file("reviews.csv", "stars,votes,text\n5,12,fresh bread\n1,3,stale bread\n4,7,fresh cake\n");
  EXPECT_EQ(convert_documents("reviews.csv --preset text").at(1), (TermCounts::value_type{{"bread", 1}}));
  run_and_parse_summary("fit counts.csv --preset text -r 1 -o m.h5");
  EXPECT_FALSE(read_object_attributes("m.h5", "options").contains("stem"));
  expect_input_error("info counts.csv --preset text --min-df 3", {"--min-df applies only to documents"});
}

TEST_F(Documents, InvalidDocumentsAreNamedWithTheCause) {
  write_topic_corpus();
  const std::string command = "fit docs --preset text --min-df 2 -r 2 -o m.h5";
  expect_input_error("fit docs/space docs/food --preset text -o m.h5", {"docs/space", "pass one directory"});
  write_file("docs/space/z.png", std::string("\x89PNG\0\0", 6));
  expect_input_error(command, {"space/z.png", "binary"}, 3);
  std::filesystem::remove("docs/space/z.png");
  write_file("docs/food/z.txt", "bread\ncaf\xE9");
  expect_input_error(command, {"food/z.txt: line 2", "0xE9 is not valid UTF-8", "--encoding"}, 2);
  EXPECT_TRUE(convert_documents("docs --encoding cp1252").at(3).contains("café"));

  const auto expect_file_error = [](const std::string& name, const std::string& contents,
                                    const std::string& options, const std::string& message) {
    write_file(name, contents);
    expect_input_error(std::format("info {} --preset text {}", name, options), {name, message});
  };
  expect_file_error("d.txt", "one\ntwo \xC0\xAF\n", "", "line 2: the byte 0xC0");
  expect_file_error("d.txt", "red\nblue\n", "--min-df 2", "--min-df 2 leaves none of the 2 terms");
  expect_file_error("d.txt", "", "--min-df 1", "the file is empty");
  expect_file_error("d.txt", "1\n2\n", "--format documents", "contain no words");
  expect_file_error("d.txt", "one\n", "--language klingon", "must be none or one of");
  expect_file_error("d.txt", "one\n", "--stop-words absent.txt", "--stop-words absent.txt");
  expect_file_error("d.txt", "one\n", "--drop-rows 1", "--drop-rows does not apply");
  expect_file_error("d.csv", "id,body\na,one two\n", "",
                    "only 'id', 'body'; select the documents with --text-column");
  expect_file_error("d.csv", "id,text\na,one\nb,two, three\n", "", "line 3 has 3 cells, expected 2");
  expect_file_error("d.csv", "id,text\na,\"one\nb,two\n", "", "line 2: a quoted cell is not terminated");
  expect_file_error("d.csv", "id,text\na,red\n", "--min-df 0 --max-df 0 --labels kind",
                    "kind for --labels; the input has 'id', 'text'");
  expect_file_error("d.jsonl", "{\"text\": \"a\"}\n{\"text\": \n", "", "line 2: invalid JSON");
  expect_file_error("d.jsonl", "{\"text\": [\"a\"]}\n", "", "line 1: the field 'text' is an array");
}

}  // namespace
}  // namespace ispnmf::test
