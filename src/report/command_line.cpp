#include "report/command_line.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>

#include "ispnmf/format.hpp"
#include "report/cards.hpp"
#include "workflow/input.hpp"

namespace ispnmf::report {
namespace {

const std::map<std::string, std::string> kPlaceholders{
    {"init", "START_FILE"}, {"uncertainties", "UNCERTAINTIES_FILE"}, {"weights", "WEIGHTS_FILE"}};

/// Quotes `argument` as one shell token. A string with control characters or invalid UTF-8 uses $'\xNN'
/// escapes, which bash, zsh and ksh support.
std::string quote_shell_argument(const std::string& argument) {
  const auto is_shell_safe = [](unsigned char character) {
    return std::isalnum(character) != 0 || std::string_view("_-+.,:/@%").contains(character);
  };
  if (!argument.empty() && std::ranges::all_of(argument, is_shell_safe)) return argument;
  const bool has_control_character =
      std::ranges::any_of(argument, [](unsigned char character) { return std::iscntrl(character) != 0; });
  if (!has_control_character && boost::locale::conv::utf_to_utf<char>(argument) == argument)
    return "'" + boost::replace_all_copy(argument, "'", R"('\'')") + "'";
  std::string escaped_argument = "$'";
  for (const unsigned char character : argument)
    escaped_argument +=
        is_shell_safe(character) ? std::string(1, character) : std::format("\\x{:02x}", character);
  return escaped_argument + "'";
}

std::string format_shell_option(const std::string& name, const std::string& value) {
  return quote_shell_argument("--" + name) + (value.starts_with('-') ? '=' : ' ') +
         quote_shell_argument(value);
}

/// Returns a new output path for a result. For a checkpoint, returns the output path of its job, so that the
/// command resumes the job.
std::string choose_output_path(const ReportInput& input) {
  const std::string path = input.path;
  if (input.get_string("kind") == "checkpoint") return path.substr(0, path.rfind(".ckpt"));
  return input.path.stem().string() + "-again.h5";
}

/// Returns the program, the operands and the options as separate segments, between which a line may be
/// wrapped.
std::vector<std::string> build_command_segments(const ReportInput& input) {
  const auto process_count = get_attribute<Index>(input.root_attributes, "processes", 1);
  std::vector<std::string> segments{
      std::format("{}ispnmf {}", process_count > 1 ? std::format("mpirun -np {} ", process_count) : "",
                  quote_shell_argument(input.get_string("command")))};
  if (input.root_attributes.contains("model_path"))
    segments.push_back(quote_shell_argument(input.get_string("model_path")));
  for (const std::filesystem::path& path : workflow::list_stored_input_paths(input.root_attributes))
    segments.push_back(quote_shell_argument(path));
  for (const auto& [name, value] : list_defining_options(input.options))
    segments.push_back(format_shell_option(name, value));
  if (input.options.contains("threads"))
    segments.push_back(format_shell_option("threads", input.get_string("threads")));
  segments.push_back(format_shell_option("output", choose_output_path(input)));
  return segments;
}

Html render_wrapped_command(const std::vector<std::string>& segments) {
  constexpr std::size_t kMaxLineLength = 92;
  Html html;
  std::size_t line_length = 0;
  for (const std::string& segment : segments) {
    const bool needs_line_break = line_length + segment.size() > kMaxLineLength;
    html += (html.empty()       ? ""
             : needs_line_break ? " \\\n  "
                                : " ") +
            escape_html(segment, std::string::npos);
    line_length = (needs_line_break ? 2 : line_length + 1) + segment.size();
  }
  return "<pre>" + html + "</pre>";
}

}  // namespace

std::string get_labels_option(const Attributes& options) {
  const auto labels = get_attribute<std::string>(options, "labels", "");
  return options.contains("fisher") ? labels.substr(0, labels.rfind(' '))
                                    : labels;  // with --fisher, the value ends in a fingerprint
}

std::map<std::string, std::string> list_defining_options(const Attributes& options) {
  std::map<std::string, std::string> option_strings;
  for (const auto& [name, value] : options) option_strings[name] = format_value(value);
  option_strings["labels"] = get_labels_option(options);
  for (const auto& [name, placeholder] : kPlaceholders) {
    std::string& value = option_strings[name];
    if (name == "init" ? value.starts_with("factors ") : !value.empty()) value = placeholder;
  }
  // A projection result stores a fingerprint under "model", which is not a valid value for --model.
  if (!options.contains("precision")) option_strings.erase("model");
  if (option_strings["clusters"] == "0") option_strings.erase("clusters");
  for (const char* name : {"checkpoint-every", "time-limit", "threads", "simd", "device"})
    option_strings.erase(name);
  std::erase_if(option_strings, [](const auto& option) { return option.second.empty(); });
  return option_strings;
}

Html render_command_card(const ReportInput& input) {
  std::string caption = std::format("Written by ispnmf {}", input.get_string("version"));
  if (input.options.contains("simd")) caption += " on " + input.get_string("simd");
  if (input.options.contains("device")) caption += " and a GPU";
  caption += ". Other processors, or other numbers of processes and threads, change the rounding.";
  for (const auto& [name, value] : list_defining_options(input.options)) {
    if (kPlaceholders.contains(name) && kPlaceholders.at(name) == value)
      caption += std::format(" Put yours in place of {}: the result keeps only its fingerprint.", value);
  }
  return render_card(input.get_string("kind") == "checkpoint" ? "To resume" : "To reproduce", 8,
                     render_wrapped_command(build_command_segments(input)), caption);
}

}  // namespace ispnmf::report
