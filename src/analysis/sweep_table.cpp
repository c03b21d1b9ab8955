#include "analysis/sweep_table.hpp"

#include <cmath>
#include <numeric>

#include "core/median.hpp"
#include "models/result_codec.hpp"

namespace ispnmf::analysis {
namespace {

/// The field list of a SweepTable: calls `visitor` with the specification and the values of each column.
template <class Visitor>
void for_each_sweep_column(SweepTable& table, const Visitor& visitor) {
  const auto visit_column = [&](const std::string& name, auto& column) {
    visitor(models::ArraySpec{"sweep/" + name, models::Extent::kRank}, column);
  };
  visit_column("rank", table.rank);
  visit_column("heldout_error", table.heldout_error);
  visit_column("heldout_deviation", table.heldout_deviation);
  visit_column("training_error", table.training_error);
  visit_column("stability", table.stability);
  visit_column("fits", table.fit_counts);
  visit_column("failed", table.failure_counts);
}

}  // namespace

void SweepTable::add_row(Index row_rank, const Matrix<double>& errors, double row_stability) {
  std::vector<double> heldout_errors;
  std::vector<double> training_errors;
  for (const auto& fit_errors : errors.colwise()) {
    if (!fit_errors.allFinite()) continue;
    heldout_errors.push_back(fit_errors[0]);
    training_errors.push_back(fit_errors[1]);
  }
  const Index success_count = std::ssize(heldout_errors);
  const auto heldout_array = Eigen::ArrayXd::Map(heldout_errors.data(), success_count);
  const double undefined_value = std::nan("");
  rank.push_back(row_rank);
  heldout_deviation.push_back(success_count > 1
                                  ? std::sqrt((heldout_array - heldout_array.mean()).square().sum() /
                                              static_cast<double>(success_count - 1))
                                  : undefined_value);
  heldout_error.push_back(success_count > 0 ? compute_median(heldout_errors) : undefined_value);
  training_error.push_back(success_count > 0 ? compute_median(training_errors) : undefined_value);
  stability.push_back(row_stability);
  fit_counts.push_back(success_count);
  failure_counts.push_back(errors.cols() - success_count);
}

std::optional<Index> SweepTable::recommend_rank() const {
  double min_squared_error = HUGE_VAL;
  for (const double error : heldout_error) min_squared_error = std::fmin(min_squared_error, error);
  min_squared_error *= min_squared_error;
  for (std::size_t row_index = 0; row_index < rank.size(); ++row_index) {
    const double squared_error = heldout_error[row_index] * heldout_error[row_index];
    // Accept this rank if higher ranks reduce the squared error by less than 0.1% plus the fits' tolerance.
    if (squared_error - min_squared_error <= 1e-3 * min_squared_error + 1e-5) return rank[row_index];
    // After a sharp elbow, biased noise (such as noise clipped at zero) still yields a small improvement.
    const double last_gain = row_index > 0 ? (std::pow(heldout_error[row_index - 1], 2) - squared_error) /
                                                 static_cast<double>(rank[row_index] - rank[row_index - 1])
                                           : 0;
    if (squared_error - min_squared_error <= std::min(0.1 * last_gain, 0.05 * min_squared_error))
      return rank[row_index];
  }
  return std::nullopt;
}

void save_sweep_table(const SweepTable& table, ResultData& result) {
  Attributes& root = result.attributes["/"];
  root["fits"] = std::reduce(table.fit_counts.begin(), table.fit_counts.end());
  root["failed_fits"] = std::reduce(table.failure_counts.begin(), table.failure_counts.end());
  if (const std::optional<Index> rank = table.recommend_rank()) root["recommended_rank"] = *rank;
  SweepTable table_copy = table;
  models::ResultEncoder encoder(result);
  for_each_sweep_column(table_copy, [&](const models::ArraySpec& spec, auto& column) {
    encoder.map_array(spec, column, true);
  });
}

SweepTable load_sweep_table(const ResultData& result) {
  SweepTable table;
  models::ResultDecoder decoder(result);
  for_each_sweep_column(table, [&](const models::ArraySpec& spec, auto& column) {
    decoder.map_array(spec, column, true);
    column.resize(table.rank.size());
  });
  return table;
}

}  // namespace ispnmf::analysis
