#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "cli/summary.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::cli {
namespace {

void print_outliers(Console& console, const ResultData& result) {
  const Attributes& root = result.attributes.at("/");
  if (!root.contains("top_outliers")) return;
  const std::vector<std::string> sample_names = get_strings(result, "sample_names");
  const auto get_sample_name = [&](std::int64_t index) {
    return sample_names.empty() ? std::to_string(index) : replace_control_characters(sample_names.at(index));
  };
  const auto eigengap = get_attribute<double>(root, "eigengap");
  const auto outlier_indices = get_attribute<std::vector<std::int64_t>>(root, "top_outliers");
  console.print_info(std::format("  eigengap {:.3g}", eigengap));
  console.print_info(
      std::format("  highest outlier scores{}: {}", sample_names.empty() ? " (samples counted from 0)" : "",
                  join_values(outlier_indices | std::views::transform(get_sample_name), ", ")));
  if (get_attribute<std::int64_t>(root, "disconnected") != 0) {
    console.print_warning(
        "the samples fall into more unconnected groups than --clusters, so some groups share a cluster by "
        "chance; raise "
        "--clusters");
  } else if (eigengap < 1e-5) {
    console.print_warning(
        "the eigengap is too small to determine these clusters; try another --clusters or more "
        "--graph-neighbours");
  }
}

void print_fit_hints(Console& console, const Attributes& options) {
  const auto matches_clusters_option = [&](const Value& value) {
    return options.contains("clusters") && options.at("clusters") == value;
  };
  if (matches_clusters_option("auto"))
    console.print_info("  their number is a proposal; check it against the map in 'ispnmf report'");
  if (matches_clusters_option(0) && options.contains("labels") && !options.contains("fisher"))
    console.print_info("  the labels were stored, but only --clusters gives scores");
}

/// Replaces the outcome line that --quiet suppresses. With --tol 0 the limit is the intended stop.
void warn_about_iteration_limit(Console& console, const ResultData& result) {
  if (console.is_verbose() ||
      get_attribute<std::string>(result.attributes.at("/"), "stop_reason") != "max_iter" ||
      get_attribute<double>(result.attributes.at("options"), "tol", 1.0) == 0)
    return;
  console.print_warning("reached the iteration limit before convergence; raise --max-iter");
}

/// Returns the largest shares of the time, as in "iterations 71%, start 12%".
std::string format_time_shares(JobStatistics statistics) {
  std::ranges::sort(statistics.phases, std::greater(), &PhaseStatistics::seconds);
  std::vector<std::string> shares;
  for (const PhaseStatistics& phase : statistics.phases) {
    if (phase.seconds < 0.02 * statistics.total_seconds && !shares.empty()) break;
    shares.push_back(std::format("{} {:.0f}%", phase.name, 100 * phase.seconds / statistics.total_seconds));
  }
  if (statistics.process_count == 1) return join_values(shares, ", ");
  return std::format("{}; {:.0f}% waiting in MPI", join_values(shares, ", "),
                     100 * statistics.mpi_seconds / statistics.total_seconds);
}

void add_statistics(const JobStatistics& statistics, Json& summary) {
  summary["threads"] = statistics.thread_count;
  for (const PhaseStatistics& phase : statistics.phases) {
    summary["times"][phase.name] = phase.seconds;
    summary["communication"][phase.name] = {{"messages", phase.message_count},
                                            {"bytes", phase.message_bytes},
                                            {"collectives", phase.collective_count},
                                            {"collective_bytes", phase.collective_bytes},
                                            {"seconds", phase.mpi_seconds}};
  }
  summary["times"]["total"] = statistics.total_seconds;
  summary["peak_memory_bytes"] = statistics.peak_memory_bytes;
}

}  // namespace

void print_fit_outcome(Console& console, const Attributes& root) {
  const auto get_count = [&](const char* name) { return get_attribute<std::int64_t>(root, name); };
  const auto get_real = [&](const char* name) { return get_attribute<double>(root, name); };
  const auto get_string = [&](const char* name) { return get_attribute<std::string>(root, name); };

  std::string status = std::format("In the phase '{}'", get_string("phase"));
  if (get_string("stop_reason") == "converged") status = "Converged";
  if (get_string("stop_reason") == "max_iter") status = "Reached the iteration limit (--max-iter)";
  if (root.contains("iterations")) {
    console.print_info(std::format("{} after {} iteration{}", status, get_count("iterations"),
                                   get_count("iterations") == 1 ? "" : "s"));
  }
  if (root.contains("objective")) {
    console.print_info(
        std::format("  objective {:.6g}{}, relative error {:.5g}", get_real("objective"),
                    get_count("objective_is_estimate") != 0 ? " (an estimate, from sampled pairs)" : "",
                    get_real("relative_error")));
  } else if (root.contains("relative_error")) {
    console.print_info(std::format("  relative error {:.5g}", get_real("relative_error")));
  }
  if (root.contains("objective") && root.contains("pairs")) {
    const std::string recall =
        std::format(" with an estimated recall of {:.3f}", get_real("neighbour_recall"));
    console.print_info(std::format("  KL {:.5g}, {} pairs, {} neighbours{}", get_real("kl"),
                                   get_string("pairs"), get_string("neighbours"),
                                   get_string("neighbours") == "exact" ? "" : recall));
  }
  if (get_string("clustered_by") == "strongest") {
    console.print_info("  each sample's cluster is its strongest component");
  } else if (root.contains("clustered_by")) {
    console.print_info(
        std::format("  {} clusters, by {}", get_count("clusters_found"), get_string("clustered_by")));
  }
  if (root.contains("nmi")) {
    console.print_info(std::format("  clusters against labels: accuracy {:.1f}%, NMI {:.1f}%, ARI {:.1f}%",
                                   100 * get_real("accuracy"), 100 * get_real("nmi"), 100 * get_real("ari")));
  } else if (root.contains("accuracy")) {
    console.print_info(std::format("  accuracy {:.1f}%", 100 * get_real("accuracy")));
  }
  const auto print_nonzero_count = [&](const char* name, const char* label, const char* explanation) {
    if (get_count(name) > 0)
      console.print_info(std::format("  {}: {} ({})", label, get_count(name), explanation));
  };
  print_nonzero_count("unaligned_batches", "batches not fully aligned",
                      "they share too little structure with the others; --align-batches yes forces it");
  print_nonzero_count("filtered_samples", "filtered samples", "they get zero coefficients and no cluster");
  print_nonzero_count("empty_samples", "empty samples",
                      "all zero; they get zero coefficients and no cluster");
  print_nonzero_count("empty_features", "empty features", "all zero; they get zero rows in W");
  print_nonzero_count("dead_components", "dead components", "they add nothing; a lower rank fits as well");
}

void print_job_summary(Console& console, const CommandResult& result, Json& summary) {
  const Attributes& root = result.data.attributes.at("/");
  const bool is_fit = get_attribute<std::string>(root, "command") == "fit";
  if (result.status == JobStatus::kAlreadyFinished) {
    console.print_info(std::string("This job is already finished") +
                       (is_fit ? "; a higher --max-iter or a lower --tol would continue it" : ""));
  }
  summary = convert_to_json(root);
  print_rank_table(console, result.data, summary);
  print_fit_outcome(console, root);
  warn_about_iteration_limit(console, result.data);
  print_outliers(console, result.data);
  print_confusion_matrix(console, result.data);
  if (is_fit && result.status == JobStatus::kFinished)
    print_fit_hints(console, result.data.attributes.at("options"));

  console.print_info(std::format("Took {}: {}", format_seconds(result.statistics.total_seconds),
                                 format_time_shares(result.statistics)));
  if (result.status == JobStatus::kStopped) {
    const bool is_signal = get_attribute<std::string>(root, "stop_reason") == "signal";
    console.print_warning(
        std::format("stopped {}, with a checkpoint in {}; run the same command again to resume",
                    is_signal ? "by a signal" : "for the time limit", result.output_path));
  } else {
    console.print_info("The result is in " + result.output_path);
  }
  summary["output"] = result.output_path;
  add_statistics(result.statistics, summary);
}

}  // namespace ispnmf::cli
