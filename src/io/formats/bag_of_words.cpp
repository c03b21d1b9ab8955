#include <format>

#include <cstring>

#include "io/formats/formats.hpp"
#include "io/formats/matrix_market.hpp"

// A UCI bag of words: three size lines, then the entry lines of Matrix Market. The words are in another file.
namespace ispnmf::io {
namespace {

/// Reads the document, word and entry counts. Returns nullopt unless each is alone on its line.
std::optional<MarketHeader> read_bag_of_words_header(TextReader& text_reader) {
  std::vector<Index> sizes;
  while (sizes.size() < 3) {
    const std::optional<std::string_view> line = text_reader.read_next_line();
    if (line && is_market_comment(*line)) continue;
    sizes.push_back(parse_market_size(trim_whitespace(line.value_or(""))));
    if (sizes.back() < 0) return {};
  }
  return MarketHeader{.row_count = sizes[0],
                      .column_count = sizes[1],
                      .listed_count = sizes[2],
                      .body_offset = text_reader.get_offset()};
}

/// Returns the words in vocab.NAME.txt, beside the input docword.NAME.txt, or an empty list if there is no
/// such file.
List read_vocabulary(const std::filesystem::path& input_path, const std::string& encoding, Index word_count) {
  std::string name = (input_path.extension() == ".gz" ? input_path.stem() : input_path.filename()).string();
  if (!name.starts_with("docword")) return {};
  std::filesystem::path path = input_path.parent_path() / name.replace(0, std::strlen("docword"), "vocab");
  if (!std::filesystem::is_regular_file(path)) path += ".gz";
  if (!std::filesystem::is_regular_file(path)) return {};
  return run_with_error_context<Error>(path.string(), [&] {
    std::vector<std::string> words;
    TextReader text_reader(path, encoding);
    while (const std::optional<std::string_view> line = text_reader.read_next_line()) {
      if (const std::string_view word = trim_whitespace(*line); !word.empty())
        words.push_back(validate_utf8(std::string(word), text_reader.get_line_number()));
    }
    if (std::ssize(words) != word_count)
      throw Error(
          std::format("the vocabulary has {} words, but the input declares {}", words.size(), word_count));
    return words;
  });
}

Source open_bag_of_words(const OpenRequest& request) {
  TextReader text_reader(request.text);
  const std::optional<MarketHeader> header = read_bag_of_words_header(text_reader);
  if (!header) throw Error("expected the numbers of documents, words and entries on the first three lines");
  check_listed_count(*header, text_reader);
  Source source = make_market_coordinate_source(request.text, *header);
  source.sample_axis = Axis::kRows;
  source.read_names = [path = request.path, encoding = request.options.encoding,
                       word_count = source.column_count](Axis axis) {
    return axis == Axis::kColumns ? read_vocabulary(path, encoding, word_count) : List();
  };
  return source;
}

bool is_bag_of_words(const FileProbe& probe) {
  TextReader text_reader(probe.text);
  if (!read_bag_of_words_header(text_reader)) return false;
  std::optional<std::string_view> line = text_reader.read_next_line();
  while (line && is_market_comment(*line)) line = text_reader.read_next_line();
  const std::vector<std::string> tokens = split_tokens(line.value_or(""));
  return tokens.size() == 3 && parse_market_size(tokens[0]) >= 0;
}

}  // namespace

const Format kBagOfWordsFormat{"UCI bag of words", is_bag_of_words, open_bag_of_words};

}  // namespace ispnmf::io
