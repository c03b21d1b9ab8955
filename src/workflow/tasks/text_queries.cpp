#include "workflow/tasks/text_queries.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <format>
#include <set>
#include <unordered_map>

#include "core/strings.hpp"
#include "workflow/memory_source.hpp"

namespace ispnmf::workflow {
namespace {

std::wstring decode_utf8(const std::string& string) {
  return boost::locale::conv::utf_to_utf<wchar_t>(string);
}

/// Looks up the tokens of a query among a model's feature names.
class Vocabulary {
 public:
  explicit Vocabulary(const std::vector<std::string>& feature_names) {
    for (const auto& [i, name] : std::views::enumerate(feature_names))
      feature_indices_.emplace(decode_utf8(name), i);
    for (const auto& [i, name] : std::views::enumerate(feature_names))
      feature_indices_.emplace(boost::to_lower_copy(decode_utf8(name), locale_), i);
  }

  /// Appends `query` to `counts` as one sample. A token that is not a feature name in either letter case is
  /// split at its punctuation. Two adjacent tokens may also form a name.
  void append_query(const std::string& query, matrix::ColumnBlock<float>& counts) {
    const auto count_term = [&](const std::wstring& term) {
      auto entry = feature_indices_.find(term);
      if (entry == feature_indices_.end()) entry = feature_indices_.find(boost::to_lower_copy(term, locale_));
      if (entry == feature_indices_.end()) return false;
      counts.feature_indices.push_back(static_cast<std::int32_t>(entry->second));
      counts.values.push_back(1);
      return true;
    };
    const auto is_punctuation = boost::is_punct(locale_);
    const std::vector<std::string> tokens = split_tokens(query);
    std::vector<std::wstring> subtokens;
    bool ends_bigram = false;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool starts_bigram =
          i + 1 < tokens.size() &&
          count_term(boost::trim_copy_if(decode_utf8(tokens[i] + " " + tokens[i + 1]), is_punctuation));
      const bool is_in_bigram = std::exchange(ends_bigram, starts_bigram) || starts_bigram;
      const std::wstring token = decode_utf8(tokens[i]);
      if (count_term(token) || count_term(boost::trim_copy_if(token, is_punctuation))) continue;
      for (const std::wstring& subtoken : boost::split(subtokens, token, is_punctuation)) {
        if (!subtoken.empty() && !count_term(subtoken) && !is_in_bigram)
          unknown_tokens_.insert(boost::locale::conv::utf_to_utf<char>(subtoken));
      }
    }
    counts.column_offsets.push_back(std::ssize(counts.values));
  }

  const std::set<std::string>& get_unknown_tokens() const { return unknown_tokens_; }

 private:
  std::locale locale_{"C.UTF-8"};
  std::unordered_map<std::wstring, Index> feature_indices_;
  std::set<std::string> unknown_tokens_;
};

QueryCounts count_feature_names(const ModelMetadata& model, const std::vector<std::string>& queries) {
  Vocabulary vocabulary(format_list(model.annotations.feature_names));
  matrix::ColumnBlock<float> counts;
  counts.clear_columns(get_attribute<Index>(model.root, "features"), true);
  for (const std::string& query : queries) vocabulary.append_query(query, counts);
  counts.sort_and_merge_entries();
  return {std::move(counts), vocabulary.get_unknown_tokens()};
}

/// Lists the first few of `words`.
std::string describe_unknown_words(const std::set<std::string>& words) {
  constexpr Index kMaxListedCount = 8;
  const Index omitted_count = std::ssize(words) - kMaxListedCount;
  return join_values(words | std::views::take(kMaxListedCount) | std::views::transform(format_excerpt),
                     ", ") +
         (omitted_count > 0 ? std::format(", and {} more", omitted_count) : "");
}

}  // namespace

InputMatrix count_query_terms(const parallel::Communicator& comm, const ModelMetadata& model,
                              const std::vector<std::string>& queries, const QueryTokenizer& tokenize_queries,
                              EventHandler& events) {
  matrix::ColumnBlock<float> counts;
  counts.clear_columns(get_attribute<Index>(model.root, "features"), true);
  comm.run_on_root([&] {
    if (count_items(model.annotations.feature_names) == 0) {
      throw InputError(
          model.describe_model() +
          " has no feature names to look up words in; fit an input that names its features, or pass a "
          "matrix with --queries");
    }
    QueryCounts result = tokenize_queries ? tokenize_queries(queries) : count_feature_names(model, queries);
    counts = std::move(result.counts);
    const std::string unknown_tokens = describe_unknown_words(result.unknown_words);
    if (counts.values.empty()) {
      throw InputError(unknown_tokens.empty()
                           ? "the query has no words"
                           : model.describe_model() + " has none of the words: " + unknown_tokens);
    }
    if (!unknown_tokens.empty())
      events.handle_message(MessageLevel::kWarning,
                            "words that the model does not have are ignored: " + unknown_tokens);
  });
  InputMatrix input = wrap_column_block(std::move(counts));
  input.sample_names = queries;
  return input;
}

}  // namespace ispnmf::workflow
