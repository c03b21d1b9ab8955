#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace ispnmf {

/// The value of an option or of an HDF5 attribute.
using Value = std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>>;

/// Values by name.
using Attributes = std::map<std::string, Value>;

/// Sample names, feature names or labels. An empty list means that there are none.
using List = std::variant<std::vector<std::int64_t>, std::vector<double>, std::vector<std::string>>;

/// Returns `attributes[name]` if it exists and has type V, and `fallback` otherwise.
template <class V>
V get_attribute(const Attributes& attributes, const std::string& name, V fallback = {}) {
  const auto entry = attributes.find(name);
  const V* value = entry != attributes.end() ? std::get_if<V>(&entry->second) : nullptr;
  return value != nullptr ? *value : fallback;
}

}  // namespace ispnmf
