#pragma once

#include <map>
#include <optional>

#include "io/store/stored_result.hpp"
#include "report/groups.hpp"

namespace ispnmf::report {

/// The mapping from features to image pixels. Unset fields are inferred from the result.
struct ImageLayout {
  std::vector<Index> shape;  ///< height and width
  std::optional<bool> is_column_major;
};

/// A result or checkpoint file, opened for rendering.
struct ReportInput {
  ReportInput(const std::filesystem::path& file_path, std::string short_name, ImageLayout requested_layout);

  /// Returns the root attribute `key` if it exists and is numeric.
  std::optional<double> find_number(const std::string& key) const;

  /// Returns the root attribute `key`, or else the option `key`, as a string. Returns an empty string if
  /// neither exists.
  std::string get_string(const std::string& key) const;

  std::filesystem::path path;
  std::string name;
  io::StoredResult file;
  Attributes root_attributes;  ///< includes the clustering scores, computed if absent from the file
  Attributes options;
  ImageLayout image_layout;
  std::map<std::string, double> phase_seconds;  ///< the duration of each phase
  Groups classes;
  Groups clusters;           ///< each has the colour of its matched class
  Groups predicted_classes;  ///< each has the colour of the class with the same name
  std::map<Index, Index> cluster_by_class;
};

}  // namespace ispnmf::report
