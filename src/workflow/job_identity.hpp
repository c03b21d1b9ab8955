#pragma once

#include <string>

#include "core/dense.hpp"
#include "ispnmf/result_data.hpp"
#include "parallel/communicator.hpp"
#include "workflow/data_source.hpp"

namespace ispnmf::workflow {

inline constexpr Index kFormatVersion = 2;  ///< the latest; a file has the lowest version that describes it

/// The attributes and data set shapes of a result or checkpoint file.
struct ResultHeader {
  Attributes root;
  Attributes options;
  std::map<std::string, std::vector<Index>> shapes;  ///< by data set path

  /// Returns false for a missing file, or one that ispnmf did not write.
  bool is_archive() const { return get_attribute<std::string>(root, "program") == "ispnmf"; }
};

/// Two runs are the same job if they have the same data and the same options of OptionRole::kModel.
struct JobIdentity {
  std::string command;
  std::string input_fingerprint;

  /// An option that is not in use is "" and is not stored, so adding an option does not invalidate old files.
  Attributes options;

  /// A result stores the names and labels, so they must match; a checkpoint resumes with the new ones.
  std::string annotations_fingerprint = {};

  /// Returns how the job that wrote `header` differs from this one, or an empty string if it is the same.
  std::string describe_differences(const ResultHeader& header) const;

  /// Adds this identity, the format version and `kind` ("result", "checkpoint" or "graph") to `result`.
  void add_to_result(const std::string& kind, ResultData& result) const;
};

/// Returns the stored value of the option "precision" for the value type T.
template <class T>
constexpr const char* get_precision_name() {
  return sizeof(T) == 8 ? "double" : "single";
}

/// These hash the data of all processes. Collective.
std::string compute_fingerprint(const parallel::Communicator& comm, const Annotations& annotations);
std::string compute_fingerprint(const parallel::Communicator& comm,
                                const std::vector<std::int32_t>& local_values);
template <class T>
std::string compute_fingerprint(const parallel::Communicator& comm, const Matrix<T>& local_columns);

/// Hashes a matrix of which every process holds a copy. Collective.
template <class T>
std::string compute_replicated_fingerprint(const parallel::Communicator& comm, const Matrix<T>& matrix) {
  return compute_fingerprint<T>(comm, matrix.leftCols(comm.is_root() ? matrix.cols() : 0));
}

/// Returns the option `name` of a result's `stored_options`, or "" if it is not in use.
inline Value get_stored_value(const Attributes& stored_options, const std::string& name) {
  return stored_options.contains(name) ? stored_options.at(name) : "";
}

}  // namespace ispnmf::workflow
