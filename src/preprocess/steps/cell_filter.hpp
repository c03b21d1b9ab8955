#pragma once

#include <boost/algorithm/string/predicate.hpp>
#include <format>

#include "core/grouping.hpp"
#include "ispnmf/format.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

inline std::vector<OptionSpec> declare_cell_filter_options() {
  return {
      {"min-counts", OptionType::kReal, "N", {}, "filter the samples whose total is below N"},
      {"max-counts", OptionType::kReal, "N", {}, "filter the samples whose total is above N"},
      {"min-genes", OptionType::kInteger, "N", {}, "filter the samples with fewer than N nonzero features"},
      {"max-genes", OptionType::kInteger, "N", {}, "filter the samples with more than N nonzero features"},
      {"max-mito",
       OptionType::kReal,
       "PERCENT",
       {0, 100},
       "filter the samples with more than this share of their total in mitochondrial genes"},
      {"mito-prefix",
       OptionType::kString,
       "TEXT",
       {},
       "the start of the names of those genes, in any letter case (default MT-)"}};
}

/// Removes the samples whose total, nonzero count or mitochondrial share is outside the inclusive bounds. It
/// has no fitted parameters, and sees all features of the input.
template <class T>
class CellFilterStep final : public PreprocessingStep<T> {
 public:
  explicit CellFilterStep(const PreprocessingOptions& options) : options_(options) {}

  void apply_selection(const parallel::Communicator& comm, matrix::ColumnBlock<T>& samples,
                       Selection& selection) override {
    const std::vector<char> is_mitochondrial = find_mitochondrial_genes(comm, samples.feature_count);
    const Attributes& bounds = options_.parameters;
    const auto min_total = get_attribute<double>(bounds, "min-counts", 0);
    const auto max_total = get_attribute<double>(bounds, "max-counts", HUGE_VAL);
    const auto min_gene_count = get_attribute<Index>(bounds, "min-genes", 0);
    const auto max_gene_count = get_attribute<Index>(bounds, "max-genes", INT64_MAX);
    const auto max_percentage = get_attribute<double>(bounds, "max-mito", 100);
    std::vector<char> is_retained(samples.get_column_count());
    for_each_sample(samples, [&](Index j) {
      const double total = samples.get_column_values(j).template cast<double>().sum();
      const Index gene_count = (samples.get_column_values(j).array() > 0).count();
      double mitochondrial_total = 0;
      if (!is_mitochondrial.empty()) {
        samples.for_each_entry(j, [&](Index feature_index, double value) {
          mitochondrial_total += is_mitochondrial[feature_index] * value;
        });
      }
      is_retained[j] = total >= min_total && total <= max_total && gene_count >= min_gene_count &&
                       gene_count <= max_gene_count && 100 * mitochondrial_total <= max_percentage * total;
    });
    std::vector<Index> indices = make_indices(samples.get_column_count());
    std::erase_if(indices, [&](Index j) { return is_retained[j] == 0; });

    const std::string label = format_active_options(declare_cell_filter_options(), bounds);
    const std::string input_count = format_count(comm.reduce_sum(samples.get_column_count()));
    const Index retained_count = comm.reduce_sum(std::ssize(indices));
    if (retained_count == 0)
      throw InputError(std::format("{}{} leaves none of the {} samples",
                                   options_.stored_parameters ? "the model's " : "", label, input_count));
    selection.messages.push_back(
        std::format("{} kept {} of {} samples", label, format_count(retained_count), input_count));
    selection.retain_samples(samples, indices);
  }

 private:
  /// Returns one flag per feature, or an empty vector without --max-mito. Collective.
  std::vector<char> find_mitochondrial_genes(const parallel::Communicator& comm, Index feature_count) const {
    if (!options_.parameters.contains("max-mito")) {
      if (options_.parameters.contains("mito-prefix"))
        throw OptionError("mito-prefix", "applies only with --max-mito");
      return {};
    }
    const auto prefix = get_attribute<std::string>(options_.parameters, "mito-prefix", "MT-");
    std::vector<char> is_mitochondrial(feature_count);
    for (const auto& [flag, name] : std::views::zip(is_mitochondrial, options_.feature_names))
      flag = boost::istarts_with(name, prefix) ? 1 : 0;
    comm.broadcast_value(is_mitochondrial);
    // New samples may lack the genes that the fit had.
    if (!std::ranges::contains(is_mitochondrial, 1) && !options_.stored_parameters) {
      throw OptionError("max-mito", std::format("requires mitochondrial genes, but no feature name starts "
                                                "with '{}'; set --mito-prefix",
                                                prefix));
    }
    return is_mitochondrial;
  }

  const PreprocessingOptions& options_;
};

inline StepEntry make_cell_filter_entry() {
  return {.name = "cell filter",
          .factories = make_step_factories<CellFilterStep>(),
          .options = declare_cell_filter_options(),
          .accepts_weights = false};
}

}  // namespace ispnmf::preprocess
