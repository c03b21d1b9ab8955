#include <gmock/gmock.h>
#include <unicode/brkiter.h>
#include <unicode/uchar.h>

#include <map>
#include <random>

#include "text/stop_words.hpp"
#include "text/term_counter.hpp"

namespace ispnmf::test {
namespace {

using TermCounts = std::map<std::string, float>;

/// The reference: ICU's segmentation of the whole of `document`, in UTF-16.
std::vector<std::string> split_reference_words(icu::BreakIterator& iterator, std::string document) {
  std::ranges::replace_if(document, [](char character) { return character == '@' || character == ':'; }, ' ');
  const icu::UnicodeString characters = icu::UnicodeString::fromUTF8(document);
  iterator.setText(characters);
  std::vector<std::string> words;
  for (int start = 0, end = 0; (end = iterator.next()) != icu::BreakIterator::DONE; start = end) {
    bool has_letter = false;
    for (int i = start; i < end; ++i) has_letter |= u_isalpha(characters.char32At(i)) != 0;
    if (has_letter) characters.tempSubStringBetween(start, end).toUTF8String(words.emplace_back());
  }
  return words;
}

void expect_icu_boundaries(const std::vector<std::string>& pieces, int document_count) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<icu::BreakIterator> iterator(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  ASSERT_NE(iterator, nullptr);
  text::WordSplitter splitter;
  std::mt19937 generator(1);
  for (int i = 0; i < document_count; ++i) {
    std::string document;
    for (auto length = generator() % 16; length > 0; --length)
      document += pieces[generator() % pieces.size()];
    const std::vector<std::string_view>& words = splitter.split_words(document);
    ASSERT_EQ(std::vector<std::string>(words.begin(), words.end()),
              split_reference_words(*iterator, document))
        << document;
  }
}

TermCounts count_document(const std::string& document, const text::TokenizerSettings& settings) {
  text::TermCounter counter(settings);
  matrix::ColumnBlock<float> block;
  block.clear_columns(0, true);
  counter.count_terms(document, block);
  TermCounts counts;
  block.for_each_entry(0, [&](Index term_index, float count) {
    counts[std::string(counter.get_terms().get_string(term_index))] += count;
  });
  return counts;
}

TEST(StringTable, NumbersStringsAsAMapDoes) {
  text::StringTable table;
  std::map<std::string, std::int32_t> expected_indices;
  std::mt19937 generator(1);
  for (int i = 0; i < 10000; ++i) {
    std::string string(generator() % 12, '\0');
    for (char& character : string) character = std::array{'\0', 'a', '\xFF'}[generator() % 3];
    ASSERT_EQ(table.find_index(string) >= 0, expected_indices.contains(string));
    const auto [entry, is_new] = expected_indices.try_emplace(string, expected_indices.size());
    ASSERT_EQ(table.insert_string(string).index, entry->second);
    ASSERT_EQ(table.get_string(entry->second), string);
  }
}

TEST(WordSplitter, EqualsIcuOnAsciiText) {
  std::vector<std::string> pieces;
  for (int character = 1; character < 128; ++character) pieces.emplace_back(1, static_cast<char>(character));
  expect_icu_boundaries(pieces, 4000);
  expect_icu_boundaries({"a", "Z", "bc", "0", "19", "_", ".", "'", ",", ";", "\"", ":", "@", "-", " "},
                        10000);
}

TEST(WordSplitter, EqualsIcuOnMixedScripts) {
  expect_icu_boundaries(
      {"a", "bc", "7", "_", ".", "'", ",",      "\"",     " ",      "\n",     "-",  "é", "ß",
       "я", "א",  "٣", "’", "·", "—", "\u0301", "\u00AD", "\u00A0", "\u200D", "😀", "𐐀"},
      10000);
}

TEST(WordSplitter, SegmentsScriptsWithoutSpaces) {
  EXPECT_THAT(text::WordSplitter().split_words("我们喜欢音乐。ok"),
              testing::ElementsAre("我们", "喜欢", "音乐", "ok"));
}

TEST(TermCounter, FoldsCaseAndEquivalentSpellings) {
  EXPECT_EQ(
      count_document("Straße STRASSE café CAFE\u0301 ﬁn fin ΛΌΓΟΣ λόγος _fin_ ca\u00ADfé 12 3.5", {"none"}),
      (TermCounts{{"strasse", 2}, {"café", 3}, {"fin", 3}, {"λόγοσ", 2}}));
  EXPECT_EQ(count_document("IRMAK ırmak İki iki", {"turkish"}), (TermCounts{{"ırmak", 2}, {"iki", 2}}));
}

TEST(TermCounter, RemovesClitics) {
  EXPECT_EQ(count_document("comet’s Comet don’t", {"english"}), (TermCounts{{"comet", 2}, {"don't", 1}}));
  EXPECT_EQ(count_document("L’orbite orbite aujourd'hui", {"french"}),
            (TermCounts{{"orbite", 2}, {"aujourd'hui", 1}}));
}

TEST(TermCounter, KeepsShortWordsOnlyInEastAsianScripts) {
  EXPECT_EQ(count_document("a é ab 水", {.language = "none", .min_word_length = 2}),
            (TermCounts{{"ab", 1}, {"水", 1}}));
}

TEST(TermCounter, BigramsDoNotSpanStopWordsNumbersOrPunctuation) {
  text::TokenizerSettings settings{.language = "english", .counts_bigrams = true};
  settings.add_stop_words(text::get_built_in_stop_words().at("english"));
  EXPECT_EQ(count_document("Black hole of black-hole. Black\nhole 7 black", settings),
            (TermCounts{{"black", 4}, {"hole", 3}, {"black hole", 3}}));
}

}  // namespace
}  // namespace ispnmf::test
