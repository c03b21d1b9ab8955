#pragma once

#include <string>
#include <vector>

#include "parallel/transfer.hpp"

namespace ispnmf::io {

/// Sends the consecutive `strings` to the processes in rank order, `string_counts[p]` of them to process p,
/// and returns the strings received. Collective.
inline std::vector<std::string> exchange_strings(const parallel::Communicator& comm,
                                                 std::vector<std::string> strings,
                                                 const std::vector<Index>& string_counts) {
  if (comm.get_size() == 1) return strings;
  const parallel::Partition destinations(string_counts);
  std::vector<Index> byte_counts(comm.get_size());
  Buffer<Index> lengths;
  Buffer<char> bytes;
  for (Index i = 0; i < std::ssize(strings); ++i) {
    byte_counts[destinations.find_owner(i)] += lengths.emplace_back(std::ssize(strings[i]));
    bytes.append_range(strings[i]);
  }
  bytes = parallel::RecordExchange(comm, byte_counts).send_records(bytes);
  strings.clear();
  const char* cursor = bytes.data();
  for (const Index length : parallel::RecordExchange(comm, string_counts).send_records(lengths))
    cursor += strings.emplace_back(cursor, length).size();
  return strings;
}

/// Returns the `strings` of all processes in rank order on process 0. Collective.
inline std::vector<std::string> gather_strings(const parallel::Communicator& comm,
                                               std::vector<std::string> strings) {
  std::vector<Index> string_counts(comm.get_size());
  string_counts[0] = std::ssize(strings);
  return exchange_strings(comm, std::move(strings), string_counts);
}

/// Returns process 0's `strings`, none of which contains a NUL byte. Collective.
inline std::vector<std::string> broadcast_strings(const parallel::Communicator& comm,
                                                  const std::vector<std::string>& strings) {
  std::string bytes;
  for (const std::string& string : strings) bytes.append(string).push_back('\0');
  comm.broadcast_value(bytes);
  std::vector<std::string> received_strings;
  for (std::size_t offset = 0; offset < bytes.size();)
    offset += received_strings.emplace_back(bytes.c_str() + offset).size() + 1;
  return received_strings;
}

}  // namespace ispnmf::io
