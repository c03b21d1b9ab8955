#include "preprocess/step_table.hpp"

#include "preprocess/steps/alignment.hpp"
#include "preprocess/steps/batch_check.hpp"
#include "preprocess/steps/cell_filter.hpp"
#include "preprocess/steps/feature_scale.hpp"
#include "preprocess/steps/gene_filter.hpp"
#include "preprocess/steps/library_size.hpp"
#include "preprocess/steps/log1p.hpp"
#include "preprocess/steps/tfidf.hpp"
#include "preprocess/steps/variable_genes.hpp"

namespace ispnmf::preprocess {

std::span<const StepEntry> get_step_table() {
  static const std::vector<StepEntry> table{
      // A step before the alignment receives all input features. A step after it receives the features of the
      // fit's input that the previous steps retained, with zero for a missing entry.
      make_cell_filter_entry(),  make_alignment_entry(),     make_gene_filter_entry(),
      make_library_size_entry(), make_batch_check_entry(),   make_variable_genes_entry(),
      make_log1p_entry(),        make_feature_scale_entry(), make_tfidf_entry(),
  };
  return table;
}

bool is_step_enabled(const StepEntry& entry, const PreprocessingOptions& options) {
  if (entry.is_enabled != nullptr) return entry.is_enabled(options);
  return entry.selector == options.preprocess ||
         std::ranges::any_of(entry.options,
                             [&](const OptionSpec& spec) { return options.parameters.contains(spec.name); });
}

}  // namespace ispnmf::preprocess
