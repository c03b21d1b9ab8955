#include <format>
#include <nlohmann/json.hpp>
#include <ranges>

#include "io/documents/document_columns.hpp"
#include "io/documents/document_text.hpp"
#include "io/documents/record_file_reader.hpp"

// One document per JSON object, each on its own line.
namespace ispnmf::io {
namespace {

nlohmann::json parse_json_object(const std::string& line) {
  try {
    nlohmann::json object = nlohmann::json::parse(line);
    if (!object.is_object()) throw Error(std::format("expected a JSON object, got {}", object.type_name()));
    return object;
  } catch (const nlohmann::json::parse_error& error) {
    throw Error(
        std::format("invalid JSON at byte {}; JSON Lines has one complete object on each line", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    throw Error("a number is out of range");
  }
}

std::vector<std::string> list_json_fields(const nlohmann::json& object) {
  return {std::from_range, object.get_ref<const nlohmann::json::object_t&>() | std::views::keys};
}

/// Returns the field `name` of `object` as text, which is empty for null.
std::string get_json_scalar(const nlohmann::json& object, const std::string& name) {
  const nlohmann::json& value = object.at(name);
  if (value.is_structured()) {
    throw Error(
        std::format("the field {} is an {}, expected a string", format_excerpt(name), value.type_name()));
  }
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

class JsonLinesReader final : public RecordFileReader {
 public:
  explicit JsonLinesReader(const InputOptions& options) : RecordFileReader(options) {}

  std::string describe_format() const override {
    return std::format("documents, in the field {} of JSON Lines",
                       format_excerpt(get_text_column_name(options_)));
  }

  std::vector<std::string> list_column_names() const override {
    JsonLinesReader reader(options_);
    return list_json_fields(parse_json_object(reader.read_next_record().bytes));
  }

  Document decode_record(DocumentRecord record) const override {
    validate_document_text(record.bytes, record.line_number);
    return run_with_error_context<Error>(std::format("line {}", record.line_number), [&] {
      const nlohmann::json object = parse_json_object(record.bytes);
      const std::vector<std::string> names = list_json_fields(object);
      const DocumentColumns columns = find_document_columns(names, options_);
      if (names.empty()) throw Error("the object has no fields");
      if (columns.text_index < 0) throw Error(describe_missing_text_column(names, options_));
      return Document{get_json_scalar(object, names[columns.text_index]),
                      columns.name_index >= 0 && object.at(names[columns.name_index]).is_primitive()
                          ? get_json_scalar(object, names[columns.name_index])
                          : make_default_name(record.line_number),
                      get_label(object, names, columns.label_index)};
    });
  }

 private:
  /// A list of several labels is an error only if --labels asks for it.
  std::string get_label(const nlohmann::json& object, const std::vector<std::string>& names,
                        Index label_index) const {
    if (label_index < 0 || (options_.labels.empty() && object.at(names[label_index]).is_structured()))
      return "";
    return get_json_scalar(object, names[label_index]);
  }

  std::optional<RecordView> scan_record() override {
    for (;;) {
      const std::optional<RecordView> line = RecordFileReader::scan_record();
      if (!line || !trim_whitespace(line->bytes).empty()) return line;
    }
  }
};

}  // namespace

std::unique_ptr<DocumentReader> make_json_lines_reader(const InputOptions& options) {
  return std::make_unique<JsonLinesReader>(options);
}

}  // namespace ispnmf::io
