#include "workflow/tasks/input_alignment.hpp"

#include <format>

namespace ispnmf::workflow {
namespace {

/// Returns the advice to transpose the input if its other axis matches `reference_axis`, or an empty string.
std::string suggest_transposition(const JobContext& job, ItemKind item_kind,
                                  const analysis::NamedAxis& reference_axis) {
  const analysis::NamedAxis other_axis =
      get_input_axis(job, item_kind == ItemKind::kSample ? ItemKind::kFeature : ItemKind::kSample);
  const bool is_match = other_axis.names.empty() || reference_axis.names.empty()
                            ? other_axis.length == reference_axis.length
                            : analysis::count_shared_names(other_axis.names, reference_axis.names) > 0;
  if (!is_match || job.input_options.path.empty()) return "";
  return std::format("; if the samples of {1} are the {0}, pass --samples-in {0}",
                     get_axis_name(get_other_axis(job.metadata.sample_axis)), other_axis.owner);
}

}  // namespace

analysis::NamedAxis get_input_axis(const JobContext& job, ItemKind item_kind) {
  const bool is_sample_axis = item_kind == ItemKind::kSample;
  return {job.input_options.path.empty() ? "the input" : job.input_options.describe_paths(),
          format_list(is_sample_axis ? job.annotations.sample_names : job.annotations.feature_names),
          is_sample_axis ? job.metadata.sample_count : job.metadata.feature_count};
}

std::vector<Index> align_input(const JobContext& job, ItemKind item_kind,
                               const analysis::NamedAxis& reference_axis, analysis::Coverage coverage) {
  analysis::AxisAlignment alignment;
  job.comm.run_on_root([&] {
    try {
      alignment = analysis::align_axes(item_kind == ItemKind::kSample ? "sample" : "feature",
                                       get_input_axis(job, item_kind), reference_axis, coverage);
    } catch (const InputError& error) {
      throw InputError(error.what() + suggest_transposition(job, item_kind, reference_axis));
    }
  });
  job.comm.broadcast_value(alignment.reference_indices);
  if (!alignment.position_notice.empty() && !job.input_options.path.empty())
    job.log_info("  " + alignment.position_notice);
  return std::move(alignment.reference_indices);
}

}  // namespace ispnmf::workflow
