#pragma once

#include "core/median.hpp"
#include "parallel/transfer.hpp"
#include "preprocess/step.hpp"

namespace ispnmf::preprocess {

/// Scales each sample to the same total, which is a given number or the median of the positive totals.
template <class T>
class LibrarySizeStep final : public PreprocessingStep<T> {
 public:
  explicit LibrarySizeStep(const PreprocessingOptions& options)
      : requested_total_(options.parameters.at("library-size")) {}

  void fit_parameters(const parallel::Communicator& comm, const matrix::ColumnBlock<T>& samples) override {
    if (const double* total = std::get_if<double>(&requested_total_)) {
      target_total_ = *total;
      return;
    }
    std::vector<double> local_totals(samples.get_column_count());
    for_each_sample(samples, [&](Index j) { local_totals[j] = compute_total(samples, j); });
    std::erase(local_totals, 0.0);
    std::vector<double> totals(std::from_range, parallel::gather_to_root<double>(comm, local_totals));
    if (!totals.empty()) target_total_ = compute_median(totals);
    comm.broadcast_value(target_total_);
  }

  void apply_transform(matrix::ColumnBlock<T>& samples) const override {
    for_each_sample(samples, [&](Index j) {
      const double total = compute_total(samples, j);
      auto values = samples.get_column_values(j);
      if (total > 0) values = (values.template cast<double>() * (target_total_ / total)).template cast<T>();
    });
  }

  void save_parameters(ResultData& result) const override {
    result.attributes["model"]["library_size"] = target_total_;
  }

  void load_parameters(const ResultData& result, const std::vector<Index>& /*observed_features*/) override {
    if (result.attributes.contains("model"))
      target_total_ = get_attribute<double>(result.attributes.at("model"), "library_size");
    if (target_total_ == 0) throw InputError("the attribute library_size of /model is missing");
  }

 private:
  static double compute_total(const matrix::ColumnBlock<T>& samples, Index j) {
    return samples.get_column_values(j).template cast<double>().sum();
  }

  Value requested_total_;
  double target_total_ = 0;
};

inline StepEntry make_library_size_entry() {
  return {.name = "library size",
          .factories = make_step_factories<LibrarySizeStep>(),
          .options = {{"library-size",
                       OptionType::kReal,
                       "TOTAL|median",
                       {1e-6, 1e12},
                       "scale each sample to this total",
                       {"median"}}},
          .accepts_weights = false};
}

}  // namespace ispnmf::preprocess
