#include "cli/arguments.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/program_options.hpp>
#include <filesystem>
#include <format>
#include <fstream>
#include <sstream>

#include "ispnmf/format.hpp"

namespace ispnmf::cli {
namespace {

namespace po = boost::program_options;

const OptionSpec kConfigOption{"config",
                               OptionType::kString,
                               "FILE",
                               {},
                               "read options from lines of 'name = value'; the command line overrides them"};
const OptionSpec kSimdOption{
    "simd",
    OptionType::kString,
    "NAME",
    {},
    "instruction set, such as avx512 or avx2 (default: the best that the CPU supports)"};
const OptionSpec kQuietOption{
    .name = "quiet", .type = OptionType::kFlag, .help = "print only errors and warnings", .short_name = 'q'};
const OptionSpec kJsonOption{.name = "json",
                             .type = OptionType::kFlag,
                             .help = "print the summary as one JSON object, alone on standard output"};
const OptionSpec kHelpOption{
    .name = "help", .type = OptionType::kFlag, .help = "show this help", .short_name = 'h'};

po::options_description make_options_description(const CommandSpec& command) {
  std::vector<OptionGroup> groups = command.option_groups;
  groups.back().options.append_range(
      std::array{kConfigOption, kSimdOption, kQuietOption, kJsonOption, kHelpOption});
  po::options_description description(100);
  for (const OptionGroup& group : groups) {
    po::options_description section(group.title, 100, 55);
    for (const OptionSpec& option : group.options) {
      const std::string names =
          option.short_name != '\0' ? option.name + ',' + option.short_name : option.name;
      const std::string value_name =
          option.value_name.empty() ? join_values(option.keywords, "|") : option.value_name;
      if (option.type == OptionType::kFlag) {
        section.add_options()(names.c_str(), po::bool_switch(), option.help.c_str());
      } else {
        section.add_options()(names.c_str(), po::value<std::string>()->value_name(value_name),
                              option.help.c_str());
      }
    }
    description.add(section);
  }
  return description;
}

std::string read_config_file(const std::string& path) {
  constexpr std::size_t kMaxConfigBytes = 1 << 20;
  std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path)) throw InputError("cannot read the config file " + path);
  std::string contents(kMaxConfigBytes + 1, '\0');
  contents.resize(file.read(contents.data(), std::ssize(contents)).gcount());
  if (contents.size() > kMaxConfigBytes || contents.contains('\0'))
    throw InputError(path + " is not a config file: it must be UTF-8 text of at most 1 MB");
  return contents.starts_with("\xEF\xBB\xBF") ? contents.substr(3) : contents;
}

/// Parses lines of "name = value". Names may be in any letter case, with _ for -, and values may be quoted.
Attributes parse_config(const std::string& path, const std::string& contents,
                        const po::options_description& description) {
  Attributes values;
  std::istringstream lines(
      boost::replace_all_copy(boost::replace_all_copy(contents, "\r\n", "\n"), "\r", "\n"));
  int line_number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string location = std::format("{}, line {}", path, ++line_number);
    std::istringstream line_stream(line);
    std::vector<po::option> options;
    try {
      options =
          po::parse_config_file(line_stream, po::options_description(), /*allow_unregistered=*/true).options;
    } catch (const po::error&) {
      throw InputError(std::format("{}: write each option as 'name = value', not '{}'", location, line));
    }
    for (const po::option& option : options) {
      const std::string name = boost::replace_all_copy(boost::to_lower_copy(option.string_key), "_", "-");
      const po::option_description* declaration = description.find_nothrow(name, false);
      if (declaration == nullptr || name == kConfigOption.name)
        throw InputError(std::format("{}: there is no option '{}'", location, name));
      if (!values
               .emplace(declaration->long_name(),
                        boost::trim_copy_if(option.value.at(0), boost::is_any_of("\"'")))
               .second)
        throw InputError(std::format("{}: '{}' is set a second time", location, name));
    }
  }
  return values;
}

/// Adds the options and operands of the config file that the command line has not set.
void merge_config(const Runtime& runtime, const CommandSpec& command, const std::string& path,
                  po::options_description description, CommandRequest& request) {
  for (const OperandSpec& operand : command.operands)
    description.add_options()(operand.name.c_str(), po::value<std::string>());
  // Process 0 reads the file, because a pipe or a node-local disk would give the others different contents.
  Attributes values =
      parse_config(path, runtime.broadcast_from_root([&] { return read_config_file(path); }), description);
  for (const auto& [index, operand] : std::views::enumerate(command.operands)) {
    const auto entry = values.extract(operand.name);
    if (!entry.empty() && index == std::ssize(request.operands))
      request.operands.push_back(format_value(entry.mapped()));
  }
  request.options.merge(values);
  request.protected_paths.push_back(path);
}

/// Removes `option` from `options`, and returns its parsed value if it was there.
template <class V>
std::optional<V> extract_option(Attributes& options, const OptionSpec& option) {
  const auto entry = options.extract(option.name);
  return entry.empty() ? std::nullopt : std::optional(std::get<V>(parse_option(option, entry.mapped())));
}

}  // namespace

ParsedArguments parse_arguments(const Runtime& runtime, const CommandSpec& command,
                                const std::vector<std::string>& arguments) {
  const po::options_description description = make_options_description(command);
  std::vector<po::option> options;
  try {
    // Abbreviations are rejected, so that a new option never changes the meaning of an old script.
    options = po::command_line_parser(arguments)
                  .options(description)
                  .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
                  .run()
                  .options;
  } catch (const po::error& error) {
    throw InputError(std::format("{}; see 'ispnmf {} --help'", error.what(), command.name));
  }
  CommandRequest request{command.name};
  for (const po::option& option : options) {
    if (option.position_key >= 0) {
      request.operands.push_back(option.value[0]);
    } else {
      // The last of a repeated option wins, so that a script's settings can be overridden by appending.
      request.options[option.string_key] = option.value.empty() ? "true" : option.value[0];
    }
  }
  if (const auto path = extract_option<std::string>(request.options, kConfigOption))
    merge_config(runtime, command, *path, description, request);

  const auto extract_flag = [&](const OptionSpec& option) {
    return extract_option<std::int64_t>(request.options, option).value_or(0) != 0;
  };
  const ProgramOptions program_options{
      extract_option<std::string>(request.options, kSimdOption).value_or("auto"), extract_flag(kQuietOption),
      extract_flag(kJsonOption), extract_flag(kHelpOption)};
  return {std::move(request), program_options};
}

std::string format_option_help(const CommandSpec& command) {
  return (std::ostringstream() << make_options_description(command)).str();
}

}  // namespace ispnmf::cli
