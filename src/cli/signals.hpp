#pragma once

namespace ispnmf::cli {

/// For every command: USR1 and USR2 become a stop request, and a closed pipe or a file size limit becomes a
/// failed write. By default each would terminate the process.
void install_signal_handlers();

/// For a resumable command: TERM and INT also become a stop request. A second INT terminates the process.
void install_termination_handlers();

/// Returns true if one of those signals has reached this process.
bool has_received_stop_signal();

}  // namespace ispnmf::cli
