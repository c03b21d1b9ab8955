#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <variant>

#include "ispnmf/result_data.hpp"

namespace ispnmf {

/// The local samples of one process, dense or sparse, with the names and labels of all samples. The layout is
/// that of a C-order array or a CSR matrix with one sample per row.
struct InputMatrix {
  std::int64_t feature_count = 0;
  std::int64_t local_sample_count = 0;
  std::variant<std::span<const float>, std::span<const double>> values = {};

  /// If sparse, sample j holds the entries [offsets[j], offsets[j + 1]). Empty for a dense matrix.
  std::variant<std::span<const std::int32_t>, std::span<const std::int64_t>> offsets = {};
  std::span<const std::int32_t> feature_indices = {};  ///< if sparse, one per value; duplicates are summed

  // Optional, and read on process 0 only.
  List sample_names = {};
  List feature_names = {};
  List labels = {};

  std::shared_ptr<const void> owner = {};  ///< keeps the spans alive; null if they are borrowed

  List batches = {};  ///< each sample's batch; optional, and read on process 0 only

  bool is_sparse() const {
    return std::visit([](auto offset_span) { return !offset_span.empty(); }, offsets);
  }
};

}  // namespace ispnmf
