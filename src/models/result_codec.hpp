#pragma once

#include <format>
#include <map>

#include "core/array.hpp"
#include "core/option_table.hpp"
#include "ispnmf/format.hpp"
#include "models/array_spec.hpp"

namespace ispnmf::models {

// A result type lists its fields once, in a function template that calls `map_array`, `map_attribute` and
// `map_keyword` on one of the classes below. The encoder skips a field unless `is_present`; the decoder skips
// a field that is absent from the data.

/// Moves fields into a ResultData.
class ResultEncoder {
 public:
  explicit ResultEncoder(ResultData& result) : result_(result) {}

  template <class V>
  void map_array(const ArraySpec& spec, V& field, bool is_present) {
    if (is_present) result_.arrays[spec.name] = make_array(std::move(field), spec.get_distribution());
  }

  template <class V>
  void map_attribute(const std::string& group, const std::string& name, const V& field,
                     bool is_present = true) {
    using StoredType = std::conditional_t<std::is_integral_v<V>, Index, double>;
    if (is_present) result_.attributes[group][name] = static_cast<StoredType>(field);
  }

  /// Maps an enumerator, or an optional one, to an attribute of the root.
  template <class Field, class V>
  void map_keyword(const std::string& name, const Field& field, const Keywords<V>& keywords,
                   bool is_present = true) {
    const std::optional<V> value = field;
    if (is_present && value) result_.attributes["/"][name] = find_keyword(keywords, *value).value();
  }

 private:
  ResultData& result_;
};

/// Returns the attributes of `group`, which are empty if `result` has no such group.
inline Attributes get_group_attributes(const ResultData& result, const std::string& group) {
  return result.attributes.contains(group) ? result.attributes.at(group) : Attributes();
}

/// Copies fields out of a ResultData. Throws InputError for an array of the wrong shape, for a matrix with a
/// non-finite entry, and for an unknown keyword.
class ResultDecoder {
 public:
  /// An extent that `extents` omits takes its value from the first array that has it.
  explicit ResultDecoder(const ResultData& result, std::map<Extent, Index> extents = {})
      : result_(result), extents_(std::move(extents)) {
    extents_[Extent::kOne] = 1;
  }

  /// Throws InputError unless the data has an array with the name and the shape of `spec`.
  void require_array(const ArraySpec& spec) {
    if (!result_.arrays.contains(spec.name)) throw InputError(std::format("/{} is missing", spec.name));
    const NumericArray& array = result_.arrays.at(spec.name);
    const Index expected_row_count = resolve_extent(spec.row_extent, array.row_count);
    const Index expected_column_count = resolve_extent(spec.column_extent, array.column_count);
    if (array.row_count != expected_row_count || array.column_count != expected_column_count) {
      throw InputError(std::format("/{} has shape {} x {}, expected {} x {}", spec.name, array.row_count,
                                   array.column_count, expected_row_count, expected_column_count));
    }
  }

  template <class V>
  void map_array(const ArraySpec& spec, V& field, bool /*is_present*/) {
    if (!result_.arrays.contains(spec.name)) return;
    require_array(spec);
    load_array(result_, spec.name, field);
    if constexpr (EigenMatrix<V>) {
      if (!field.allFinite())
        throw InputError(std::format("/{} contains a value that is not finite", spec.name));
    }
  }

  template <class V>
  void map_attribute(const std::string& group, const std::string& name, V& field,
                     bool /*is_present*/ = true) {
    using StoredType = std::conditional_t<std::is_integral_v<V>, Index, double>;
    field = static_cast<V>(get_attribute<StoredType>(get_group_attributes(result_, group), name, field));
  }

  template <class Field, class V>
  void map_keyword(const std::string& name, Field& field, const Keywords<V>& keywords,
                   bool /*is_present*/ = true) {
    const Attributes root = get_group_attributes(result_, "/");
    if (!root.contains(name)) return;
    const std::optional<V> value = find_keyword_value(keywords, root.at(name));
    if (!value)
      throw InputError(
          std::format("the attribute {} has the unknown value '{}'", name, format_value(root.at(name))));
    field = *value;  // NOLINT(bugprone-optional-value-conversion): the field may be a plain V
  }

 private:
  Index resolve_extent(Extent extent, Index actual_length) {
    return extent == Extent::kAny ? actual_length : extents_.try_emplace(extent, actual_length).first->second;
  }

  const ResultData& result_;
  std::map<Extent, Index> extents_;
};

/// Maps the series `name` of an iteration history.
template <class Codec>
void map_history_series(Codec& codec, const std::string& name, std::vector<double>& series) {
  codec.map_array({"history/" + name}, series, !series.empty());
}

/// Adds the stopping criteria, the iteration count and the last objective and error of a FitSummary or a
/// SubspaceSummary. The decoder does not read the last three, which derive from the history.
template <class Summary>
void encode_iteration_summary(const Summary& summary, ResultData& result) {
  if (const std::optional<Index> max_iter = summary.options.max_iter)
    result.attributes["options"]["max-iter"] = *max_iter;
  if (summary.options.tol) result.attributes["options"]["tol"] = *summary.options.tol;
  Attributes& root = result.attributes["/"];
  root["iterations"] = std::ssize(summary.history.objective);
  if (!summary.history.objective.empty()) root["objective"] = summary.history.objective.back();
  if (!summary.history.relative_error.empty()) root["relative_error"] = summary.history.relative_error.back();
}

}  // namespace ispnmf::models
