#include "io/streams/workbook.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "core/error_context.hpp"
#include "io/streams/text.hpp"
#include "io/streams/xml.hpp"
#include "ispnmf/format.hpp"

// Office Open XML: xl/workbook.xml lists the sheets, whose cells refer to shared strings and styles by index.
namespace ispnmf::io {
namespace {

constexpr const char* kWorkbookPart = "xl/workbook.xml";

/// Throws an Error if `byte_count` exceeds 1 GB, or an eighth of the address-space limit.
void check_workbook_size(Index byte_count) {
  static const Index max_byte_count = [] {
    rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    return static_cast<Index>(std::min(address_space.rlim_cur / 8, rlim_t{1} << 30));
  }();
  if (byte_count > max_byte_count)
    throw Error(std::format("the workbook unpacks to more than the limit of {} MB; save the sheet as CSV",
                            max_byte_count >> 20));
}

/// Returns `text` as an integer in [0, limit). Throws an Error that names `description` otherwise.
Index parse_workbook_index(std::string_view text, Index limit, const char* description) {
  const double value = try_parse_number(text).value_or(-1);
  if (!(value >= 0 && value < static_cast<double>(limit)))
    throw Error(std::format("corrupt workbook: invalid {} {}", description, format_excerpt(text)));
  return static_cast<Index>(value);
}

/// Returns whether a number format has a date or time field outside its literals and bracketed modifiers.
bool is_date_format_code(std::string_view code) {
  for (std::size_t index = 0; index < code.size(); ++index) {
    const char character = code[index];
    if (std::string_view("dmyhsDMYHS").contains(character)) return true;
    if (character == '\\' || character == '_' || character == '*') ++index;
    if (character == '"' || character == '[')
      index = std::min(code.find(character == '"' ? '"' : ']', index + 1), code.size());
  }
  return false;
}

bool is_builtin_date_format(double id) {
  return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) || (id >= 50 && id <= 58);
}

/// Accumulates the text of the <t> and <v> elements of a cell or shared string, without phonetic runs.
struct CellTextCollector {
  std::string text;
  bool is_in_value = false;
  bool is_in_phonetic_run = false;

  void handle_tag(std::string_view name, bool is_start) {
    if (name == "t" || name == "v") is_in_value = is_start;
    if (name == "rPh") is_in_phonetic_run = is_start;
  }
  void append_text(std::string_view fragment) {
    if (is_in_value && !is_in_phonetic_run) text += fragment;
  }
};

/// Builds rectangular CSV text from the non-empty cells of a sheet, in row-major order.
class CsvBuilder {
 public:
  void add_cell(Index row, Index column, std::string_view value) {
    if (row + 1 < std::ssize(rows_) || (row + 1 == std::ssize(rows_) && column < rows_.back().cell_count))
      throw Error(std::format("corrupt workbook: the cells of row {} are out of order", row + 1));
    rows_.resize(row + 1);
    auto& [text, cell_count] = rows_.back();
    if (cell_count == 0) ++nonempty_row_count_;
    column_count_ = std::max(column_count_, column + 1);
    value_byte_count_ += std::ssize(value);
    check_workbook_size(value_byte_count_ + nonempty_row_count_ * column_count_);
    text.append(column - std::max<Index>(cell_count - 1, 0), ',');
    cell_count = column + 1;
    if (value.find_first_of(",\"\n\r") == std::string_view::npos) {
      text += value;
      return;
    }
    text += '"';
    for (const char character : value)
      text.append(character == '"' ? 2 : 1, character == '\n' || character == '\r' ? ' ' : character);
    text += '"';
  }

  std::string build_text() const {
    std::string csv;
    for (const auto& [text, cell_count] : rows_)
      csv.append(text).append(cell_count > 0 ? column_count_ - cell_count : 0, ',').push_back('\n');
    return csv;
  }

 private:
  struct Row {
    std::string text;
    Index cell_count = 0;
  };

  std::vector<Row> rows_;
  Index nonempty_row_count_ = 0;
  Index column_count_ = 0;
  Index value_byte_count_ = 0;
};

class Workbook {
 public:
  struct Sheet {
    std::string name;
    std::string part_name;
    bool is_visible;
  };

  explicit Workbook(ZipArchive archive) : archive_(std::move(archive)) {
    std::map<std::string, std::string> parts_by_id;
    std::map<std::string, std::string> parts_by_type;
    parse_part("xl/_rels/workbook.xml.rels", {[&](const XmlElement& element) {
                 const std::string target(element.get_attribute("Target"));
                 const std::string part_name = target.starts_with('/') ? target.substr(1) : "xl/" + target;
                 const std::string_view type = element.get_attribute("Type");
                 parts_by_id[std::string(element.get_attribute("Id"))] = part_name;
                 parts_by_type[std::string(type.substr(type.rfind('/') + 1))] = part_name;
               }});
    parse_part(kWorkbookPart, {[&](const XmlElement& element) {
                 if (const std::string_view flag = element.get_attribute("date1904");
                     flag == "1" || flag == "true")
                   epoch_ = std::chrono::year(1904) / 1 / 1;
                 if (element.name != "sheet") return;
                 const std::string_view state = element.get_attribute("state");
                 sheets_.push_back({std::string(element.get_attribute("name")),
                                    parts_by_id[std::string(element.get_attribute("id"))],
                                    state.empty() || state == "visible"});
               }});
    if (archive_.has_member(parts_by_type["sharedStrings"]))
      read_shared_strings(parts_by_type["sharedStrings"]);
    if (archive_.has_member(parts_by_type["styles"])) read_styles(parts_by_type["styles"]);
  }

  const std::vector<Sheet>& get_sheets() const { return sheets_; }

  struct SheetText {
    std::string csv;           ///< empty if no cell has a value
    bool has_numbers = false;  ///< a cell has a digit and no letter other than an exponent's
  };

  SheetText convert_sheet(const Sheet& sheet) const {
    constexpr Index kMaxRowCount = 1 << 20;
    CsvBuilder builder;
    CellTextCollector collector;
    Index row = -1;
    Index column = -1;
    std::string type;
    bool is_date = false;
    bool has_formula = false;
    bool has_numbers = false;
    const auto handle_start = [&](const XmlElement& element) {
      collector.handle_tag(element.name, true);
      const std::string_view reference = element.get_attribute("r");
      if (element.name == "row") {
        row = reference.empty() ? row + 1 : parse_workbook_index(reference, kMaxRowCount + 1, "row") - 1;
        column = -1;
      } else if (element.name == "c") {
        column = reference.empty() ? column + 1 : parse_column_letters(reference);
        if (row < 0 || row >= kMaxRowCount || column < 0)
          throw Error("corrupt workbook: invalid cell reference " + format_excerpt(reference));
        type = element.get_attribute("t");
        const std::string_view style = element.get_attribute("s");
        const Index style_index = style.empty() ? 0 : parse_workbook_index(style, INT32_MAX, "style");
        is_date = style_index < std::ssize(is_date_style_) && is_date_style_[style_index];
        has_formula = false;
        collector.text.clear();
      } else if (element.name == "f") {
        has_formula = true;
      }
    };
    const auto handle_end = [&](std::string_view name) {
      collector.handle_tag(name, false);
      if (name != "c") return;
      if (collector.text.empty() && has_formula && type != "str")
        throw Error(
            std::format("row {}, column {}: the formula has no stored result; open the workbook in a "
                        "spreadsheet program and save it",
                        row + 1, column + 1));
      if (collector.text.empty()) return;
      const std::string cell = format_cell(collector.text, type, is_date);
      has_numbers = has_numbers || (std::ranges::any_of(cell, is_digit) &&
                                    cell.find_first_not_of("0123456789+-.,eE% ") == std::string::npos);
      builder.add_cell(row, column, cell);
    };
    parse_part(sheet.part_name,
               {handle_start, handle_end, [&](std::string_view text) { collector.append_text(text); }});
    return {builder.build_text(), has_numbers};
  }

 private:
  void parse_part(const std::string& part_name, const XmlHandlers& handlers) const {
    check_workbook_size(archive_.get_declared_size(part_name));
    parse_xml(*archive_.open_member(part_name, ContentType::kText), handlers);
  }

  void read_shared_strings(const std::string& part_name) {
    CellTextCollector collector;
    Index byte_count = 0;
    const auto handle_end = [&](std::string_view name) {
      collector.handle_tag(name, false);
      if (name != "si") return;
      byte_count += std::ssize(collector.text) + Index{sizeof(std::string)};
      check_workbook_size(byte_count);
      shared_strings_.push_back(std::exchange(collector.text, {}));
    };
    parse_part(part_name, {[&](const XmlElement& element) { collector.handle_tag(element.name, true); },
                           handle_end, [&](std::string_view text) { collector.append_text(text); }});
  }

  void read_styles(const std::string& part_name) {
    std::map<std::string, bool> is_custom_date_format;
    bool is_in_cell_styles = false;
    parse_part(part_name, {[&](const XmlElement& element) {
                 const std::string id(element.get_attribute("numFmtId"));
                 if (element.name == "numFmt")
                   is_custom_date_format[id] = is_date_format_code(element.get_attribute("formatCode"));
                 if (element.name == "cellXfs" || element.name == "cellStyleXfs")
                   is_in_cell_styles = element.name == "cellXfs";
                 if (element.name == "xf" && is_in_cell_styles)
                   is_date_style_.push_back(is_custom_date_format.contains(id)
                                                ? is_custom_date_format[id]
                                                : is_builtin_date_format(try_parse_number(id).value_or(0)));
               }});
  }

  /// Returns the zero-based column of a reference such as AB12, or -1 if it starts with no letter.
  static Index parse_column_letters(std::string_view reference) {
    Index column = 0;
    for (const char letter : reference.substr(0, 3)) {
      if (letter < 'A' || letter > 'Z') break;
      column = 26 * column + letter - 'A' + 1;
    }
    return column - 1;
  }

  /// A date is stored as a day count. It is written in ISO 8601, so that it is not read as a measurement.
  std::string format_cell(const std::string& value, const std::string& type, bool is_date) const {
    if (type == "s")
      return shared_strings_[parse_workbook_index(value, std::ssize(shared_strings_), "string index")];
    if (type == "b") return value == "0" ? "FALSE" : "TRUE";
    constexpr double kMaxDayCount = 3e6;  // beyond the year 9999
    const double day_count =
        is_date && (type.empty() || type == "n") ? try_parse_number(value).value_or(-1) : -1;
    if (!(day_count >= 0 && day_count < kMaxDayCount)) return value;
    const std::chrono::sys_seconds time = epoch_ + std::chrono::seconds(std::llround(day_count * 86400));
    if (day_count < 1) return std::format("{:%T}", time);
    return day_count == std::floor(day_count) ? std::format("{:%F}", time) : std::format("{:%FT%T}", time);
  }

  ZipArchive archive_;
  std::vector<Sheet> sheets_;
  std::vector<std::string> shared_strings_;
  std::vector<bool> is_date_style_;
  std::chrono::sys_days epoch_ = std::chrono::year(1899) / 12 / 30;
};

}  // namespace

bool is_workbook(const ZipArchive& archive) {
  return archive.has_member(kWorkbookPart);
}

TextFile read_sheet(const ZipArchive& archive, const std::string& requested_sheet) {
  const Workbook workbook(archive);
  const std::vector<Workbook::Sheet>& sheets = workbook.get_sheets();
  const auto make_selection_error = [&](const std::string& cause) {
    std::vector<std::string> names;
    names.reserve(sheets.size());
    for (const Workbook::Sheet& sheet : sheets) names.push_back(format_excerpt(sheet.name));
    return Error(
        std::format("{}; the workbook contains {}; select one with --sheet NAME, or by index as in --sheet 1",
                    cause, join_values(names, ", ")));
  };
  const bool has_name_match = std::ranges::contains(sheets, requested_sheet, &Workbook::Sheet::name);
  TextFile file;
  bool has_numbers = false;
  Index nonempty_count = 0;
  for (const auto& [sheet_index, sheet] : std::views::enumerate(sheets)) {
    const std::string identifier = has_name_match ? sheet.name : std::to_string(sheet_index + 1);
    if (requested_sheet.empty() ? !sheet.is_visible : identifier != requested_sheet) continue;
    Workbook::SheetText text = run_with_error_context<Error>("sheet " + format_excerpt(sheet.name),
                                                             [&] { return workbook.convert_sheet(sheet); });
    // A sheet without numbers, such as one of notes, is a candidate only if no sheet has numbers.
    if (text.csv.empty() || (has_numbers && !text.has_numbers)) continue;
    if (has_numbers) throw make_selection_error("several sheets have data");
    has_numbers = text.has_numbers;
    ++nonempty_count;
    const auto csv = std::make_shared<const std::string>(std::move(text.csv));
    file = {.open_contents = [csv] { return open_memory_stream(csv); },
            .sheet_name = sheet.name.empty() ? identifier : sheet.name};
  }
  if (nonempty_count > 1 && !has_numbers) throw make_selection_error("several sheets have data");
  if (file.open_contents) return file;
  throw make_selection_error(requested_sheet.empty() ? "no visible sheet has data"
                                                     : std::format("there is no sheet {} with data",
                                                                   format_excerpt(requested_sheet)));
}

}  // namespace ispnmf::io
