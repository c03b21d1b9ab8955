#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace ispnmf {

/// A failed run. A collective call throws it on every process, with the same message.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Invalid options or data.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A call stopped on request or for its time limit. If it has an output, the same call resumes from its
/// checkpoint.
class InterruptedError : public Error {
 public:
  using Error::Error;
};

/// An invalid option. `what()` is "--NAME REASON"; a front end with another syntax formats the two parts.
class OptionError : public InputError {
 public:
  OptionError(const std::string& option_name, const std::string& reason)
      : InputError("--" + option_name + " " + reason), name_length_(option_name.size()) {}

  std::string_view get_option_name() const { return std::string_view(what()).substr(2, name_length_); }
  std::string_view get_reason() const { return std::string_view(what()).substr(3 + name_length_); }

 private:
  std::size_t name_length_;
};

}  // namespace ispnmf
