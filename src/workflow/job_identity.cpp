#include "workflow/job_identity.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <format>

#include "ispnmf/format.hpp"
#include "matrix/from_eigen.hpp"
#include "matrix/validation.hpp"

namespace ispnmf::workflow {

std::string JobIdentity::describe_differences(const ResultHeader& header) const {
  const auto get_root_string = [&](const char* name) {
    return get_attribute<std::string>(header.root, name);
  };
  if (get_root_string("command") != command) return "it was made by ispnmf " + get_root_string("command");

  std::vector<std::string> differences;
  // The fingerprint hashes the values in memory, so it also differs when the precision does.
  if (get_root_string("input_fingerprint") != input_fingerprint &&
      get_attribute<std::string>(header.options, "precision") ==
          get_attribute<std::string>(options, "precision")) {
    // The fingerprint of a job with batches is that of the matrix, a hyphen, and that of the batches.
    const bool is_same_matrix = input_fingerprint.starts_with(
        get_root_string("input_fingerprint").substr(0, get_root_string("input_fingerprint").find('-')));
    differences.push_back(
        (is_same_matrix ? "the batches differ from those of " : "the data differs from what was read from ") +
        get_attribute<std::string>(header.root, "input_path", "the input"));
  }
  const auto format_option = [](const Value& value) {
    return value == Value("") ? "not set" : format_value(value);
  };
  for (const auto& [name, value] : options) {
    const Value stored_value = get_stored_value(header.options, name);
    if (stored_value == value) continue;
    differences.push_back(
        std::format("--{} was {} and is now {}", name, format_option(stored_value), format_option(value)));
  }
  if (differences.empty() && get_root_string("kind") == "result" &&
      get_root_string("annotations_fingerprint") != annotations_fingerprint)
    return "the labels, or the names of the samples or features, have changed";
  return join_values(differences, "; ");
}

void JobIdentity::add_to_result(const std::string& kind, ResultData& result) const {
  result.attributes["/"].insert({{"program", "ispnmf"},
                                 {"version", ISPNMF_VERSION},
                                 {"format_version", kFormatVersion},
                                 {"kind", kind},
                                 {"command", command},
                                 {"input_fingerprint", input_fingerprint},
                                 {"annotations_fingerprint", annotations_fingerprint}});
  for (const auto& [name, value] : options) {
    if (value != Value("")) result.attributes["options"].emplace(name, value);
  }
}

std::string compute_fingerprint(const parallel::Communicator& comm, const Annotations& annotations) {
  XXH64_hash_t hash = 0;
  for (const auto& [name, list] : annotations.get_lists_by_name()) {
    hash = XXH3_64bits_withSeed(name.data(), name.size(), hash);
    for (const std::string& item : format_list(*list))
      hash = XXH3_64bits_withSeed(item.data(), item.size(), hash);
  }
  comm.broadcast_value(hash);
  return std::format("{:016x}", hash);
}

template <class T>
std::string compute_fingerprint(const parallel::Communicator& comm, const Matrix<T>& local_columns) {
  return matrix::validate_matrix(comm, matrix::copy_columns(local_columns), {.allows_negative = true})
      .format_fingerprint();
}

std::string compute_fingerprint(const parallel::Communicator& comm,
                                const std::vector<std::int32_t>& local_values) {
  return compute_fingerprint<double>(
      comm, Eigen::RowVectorXi::Map(local_values.data(), std::ssize(local_values)).cast<double>());
}

template std::string compute_fingerprint(const parallel::Communicator&, const Matrix<float>&);
template std::string compute_fingerprint(const parallel::Communicator&, const Matrix<double>&);

}  // namespace ispnmf::workflow
