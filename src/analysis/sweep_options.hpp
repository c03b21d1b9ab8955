#pragma once

#include <vector>

#include "core/option_table.hpp"
#include "ispnmf/options.hpp"

namespace ispnmf::analysis {

/// Returns the default options of plain NMF.
inline FitOptions make_plain_nmf_options() {
  FitOptions options;
  options.model = Model::kNmf;
  return options;
}

struct SweepOptions {
  std::vector<Index> ranks;  ///< the ranks to fit, in ascending order
  Index restart_count = 10;
  FitOptions fit = make_plain_nmf_options();  ///< `rank` and `init` are not read
  bool is_weighted = false;                   ///< the entries have weights or uncertainties
};

/// Returns the options of `ispnmf rank`.
const OptionTable<SweepOptions>& get_rank_option_table();

/// Validates `options` against the shape of the data, and sets the defaults. A rank above min(feature count,
/// sample count) fails only the fits of that rank, unless every rank is that large.
SweepOptions resolve_options(SweepOptions options, Index feature_count, Index sample_count);

/// Returns the options that identify a job. They include the stopping criteria of the fits.
Attributes encode_rank_identity(const SweepOptions& resolved_options);

}  // namespace ispnmf::analysis
