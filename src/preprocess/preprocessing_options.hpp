#pragma once

#include <optional>
#include <vector>

#include "core/batches.hpp"
#include "core/index.hpp"
#include "ispnmf/options.hpp"
#include "ispnmf/result_data.hpp"

namespace ispnmf::preprocess {

/// The mapping from the features of new samples to the features of a fitted model. The default value is the
/// identity.
struct FeatureAlignment {
  std::vector<Index>
      target_indices;  ///< for each input feature, its index in `observed_features`, or -1 to drop it
  std::vector<Index> observed_features;  ///< for each aligned feature, its index in the fit's input
};

/// Selects and configures the preprocessing steps.
struct PreprocessingOptions {
  Preprocess preprocess = Preprocess::kNone;
  Normalize normalize = Normalize::kNone;
  Attributes parameters = {};          ///< the values of the options that the step table declares
  bool accepts_negative_data = false;  ///< true if the model accepts negative entries
  bool keeps_empty_samples = false;    ///< true if the model treats an all-zero sample like any other sample
  bool has_nan = false;                ///< true if NaN marks a missing entry
  bool is_weighted = false;            ///< true if each stored entry has a weight

  /// For new samples, the parameters that the steps saved during the fit. The steps then load them instead of
  /// fitting them, and an all-zero input is valid.
  std::optional<ResultData> stored_parameters = {};
  FeatureAlignment alignment = {};

  std::vector<std::string> feature_names = {};  ///< of the input; only on process 0
  SampleBatches batches = {};
};

}  // namespace ispnmf::preprocess
