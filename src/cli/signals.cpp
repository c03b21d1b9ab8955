#include "cli/signals.hpp"

#include <atomic>
#include <csignal>

namespace ispnmf::cli {
namespace {

std::atomic<bool> is_stop_signal_pending = false;

void install_stop_handler(int signal_number, unsigned flags = 0) {
  struct sigaction action{};
  action.sa_handler = [](int /*signal_number*/) { is_stop_signal_pending = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(signal_number, &action, nullptr);
}

}  // namespace

void install_signal_handlers() {
  install_stop_handler(SIGUSR1);
  install_stop_handler(SIGUSR2);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void install_termination_handlers() {
  install_stop_handler(SIGTERM);
  install_stop_handler(SIGINT, SA_RESETHAND);
}

bool has_received_stop_signal() {
  return is_stop_signal_pending;
}

}  // namespace ispnmf::cli
