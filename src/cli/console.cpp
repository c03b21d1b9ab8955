#include "cli/console.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "cli/signals.hpp"

namespace ispnmf::cli {
namespace {

/// Writes and flushes `text`, and returns errno, or 0 on success. Unlike std::print it does not throw,
/// because a closed pipe must not end a run.
int write_text(std::FILE* stream, std::string_view text) {
  const bool is_buffered = std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  return std::fflush(stream) == 0 && is_buffered ? 0 : errno;
}

/// Writes `message` and a line feed. Any other control character, which may come from a file, becomes a
/// space.
int write_message(std::FILE* stream, std::string_view message) {
  std::string text;
  for (const auto line : std::views::split(message, '\n'))
    text += replace_control_characters(std::string(line.begin(), line.end())) + '\n';
  return write_text(stream, text.empty() ? "\n" : text);
}

}  // namespace

Console::Console(bool is_root, const ProgramOptions& options, bool prints_phases)
    : is_root_(is_root),
      is_verbose_(is_root && !options.is_quiet),
      prints_json_(options.prints_json),
      prints_phases_(prints_phases),
      stream_(options.prints_json ? stderr : stdout) {
  // Under mpirun standard output is always a terminal, but has no width if mpirun's output is redirected.
  winsize window_size{};
  if (ioctl(fileno(stream_), TIOCGWINSZ, &window_size) == 0) terminal_width_ = window_size.ws_col;
}

void Console::clear_progress_bar() {
  if (std::exchange(is_bar_visible_, false)) write_text(stream_, "\r\033[K");
}

void Console::print_info(std::string_view line) {
  clear_progress_bar();
  if (is_verbose_) write_message(stream_, line);
}

void Console::print_result(std::string_view line) {
  if (!is_root_ || prints_json_) return;
  // A reader such as head closes the pipe once it has enough lines.
  if (const int error_number = write_message(stdout, line); error_number != 0 && error_number != EPIPE)
    output_error_number_ = error_number;
}

void Console::print_warning(std::string_view line) {
  clear_progress_bar();
  if (is_root_) write_message(stderr, std::format("ispnmf: {}", line));
}

void Console::print_json(std::string_view json) {
  clear_progress_bar();
  if (is_root_ && prints_json_) output_error_number_ = write_text(stdout, std::format("{}\n", json));
}

void Console::handle_phase_end(std::string_view phase, double seconds) {
  if (prints_phases_) print_info(std::format("  {:<12}{:>12}", phase, format_seconds(seconds)));
}

void Console::handle_progress(std::string_view phase, const Progress& progress) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (progress.total != last_progress_.total || progress.done < last_progress_.done) {
    first_progress_ = progress;
    first_progress_time_ = now;
  }
  last_progress_ = progress;
  if (!is_verbose_ || now - last_print_time_ < (terminal_width_ > 0 ? 100ms : 10'000ms)) return;
  last_print_time_ = now;

  std::string status = std::format("{}/{}", progress.done, progress.total);
  if (progress.done > first_progress_.done) {
    const double step_seconds =
        (now - first_progress_time_) / 1.0s / static_cast<double>(progress.done - first_progress_.done);
    status += std::format(", at most {} left",
                          format_seconds(step_seconds * static_cast<double>(progress.total - progress.done)));
  }
  if (progress.objective) status += std::format(", objective {:.5g}", *progress.objective);
  if (progress.relative_error) status += std::format(", error {:.4g}", *progress.relative_error);
  if (terminal_width_ == 0) return print_info(std::format("  {}: {}", phase, status));

  constexpr std::int64_t kBarWidth = 20;
  const std::int64_t filled_width =
      std::min(kBarWidth, kBarWidth * progress.done / std::max<std::int64_t>(progress.total, 1));
  const std::string line =
      std::format("  {} [{:<{}}] {}", phase, std::string(filled_width, '#'), kBarWidth, status);
  write_text(stream_, "\r" + line.substr(0, terminal_width_ - 1) + "\033[K");
  is_bar_visible_ = true;
}

void Console::handle_message(MessageLevel level, std::string_view message) {
  level == MessageLevel::kWarning ? print_warning(message) : print_info(message);
}

bool Console::is_stop_requested() {
  return has_received_stop_signal();
}

void print_error(std::string_view message) {
  write_message(stderr, std::string("ispnmf: error: ").append(message));
}

std::string format_seconds(double seconds) {
  if (seconds < 100) return std::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  const std::int64_t rounded_seconds = std::llround(seconds);
  if (rounded_seconds < 3600)
    return std::format("{} min {:02} s", rounded_seconds / 60, rounded_seconds % 60);
  return std::format("{} h {:02} min", rounded_seconds / 3600, rounded_seconds / 60 % 60);
}

std::string replace_control_characters(std::string text) {
  std::ranges::replace_if(text, [](unsigned char character) { return std::iscntrl(character) != 0; }, ' ');
  // U+0080 to U+009F, which terminals also interpret.
  for (std::size_t index = 0; index + 1 < text.size(); ++index) {
    if (text[index] == '\xC2' && (static_cast<unsigned char>(text[index + 1]) & 0xE0U) == 0x80U)
      text.replace(index, 2, " ");
  }
  return text;
}

}  // namespace ispnmf::cli
