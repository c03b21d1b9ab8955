#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>

#include "cli/arguments.hpp"
#include "ispnmf/progress.hpp"

namespace ispnmf::cli {

/// The terminal or log, as the handler of a command's events. Only process 0 prints. With --json, standard
/// output holds only the JSON summary and everything else goes to standard error.
class Console final : public EventHandler {
 public:
  Console(bool is_root, const ProgramOptions& options, bool prints_phases);
  ~Console() override { clear_progress_bar(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void print_info(std::string_view line);

  /// Prints output that --quiet does not suppress, and that --json replaces.
  void print_result(std::string_view line);

  /// Prints to standard error, even with --quiet.
  void print_warning(std::string_view line);

  /// Prints `json` if --json was given.
  void print_json(std::string_view json);

  bool is_verbose() const { return is_verbose_; }

  /// Returns the errno of a failed `print_result` or `print_json`, or 0.
  int get_output_error_number() const { return output_error_number_; }

  void handle_phase_end(std::string_view phase, double seconds) override;

  /// Redraws a bar on a terminal. In a log, prints a line every ten seconds.
  void handle_progress(std::string_view phase, const Progress& progress) override;
  void handle_message(MessageLevel level, std::string_view message) override;
  bool is_stop_requested() override;

 private:
  using Clock = std::chrono::steady_clock;

  void clear_progress_bar();

  bool is_root_;
  bool is_verbose_;
  bool prints_json_;
  bool prints_phases_;
  std::FILE* stream_;
  int terminal_width_ = 0;  // 0 for a log
  int output_error_number_ = 0;
  bool is_bar_visible_ = false;
  Clock::time_point last_print_time_ = Clock::now();

  // The step rate is measured from the first step seen of a loop, which may be a resumed one.
  Progress first_progress_;
  Progress last_progress_;
  Clock::time_point first_progress_time_ = Clock::now();
};

void print_error(std::string_view message);

std::string format_seconds(double seconds);

/// Returns `text` with each control character replaced by a space.
std::string replace_control_characters(std::string text);

}  // namespace ispnmf::cli
