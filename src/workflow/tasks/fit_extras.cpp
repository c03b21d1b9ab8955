#include "workflow/tasks/fit_extras.hpp"

#include <format>

#include "core/grouping.hpp"
#include "parallel/fetch_records.hpp"
#include "workflow/tasks/input_alignment.hpp"

namespace ispnmf::workflow {
namespace {

/// Reorders the rows of `w` to the input's feature order. A feature absent from `w` starts at zero.
template <class T>
void align_initial_basis(const JobContext& job, const std::string& path, const List& feature_names,
                         Matrix<T>& w) {
  const Index feature_count = job.metadata.feature_count;
  const std::vector<Index> row_indices =
      align_input(job, ItemKind::kFeature, {"--init " + path, format_list(feature_names), w.rows()},
                  analysis::Coverage::kAny);
  if (row_indices == make_indices(w.rows())) return;
  const Index matched_count = feature_count - std::ranges::count(row_indices, -1);
  const std::string overlap = std::format("{} of its {} features are in {}, by name",
                                          format_count(matched_count), format_count(feature_count), path);
  if (2 * matched_count < feature_count) {
    job.log_warning(std::format("{}: only {}", get_input_axis(job, ItemKind::kFeature).owner, overlap));
  } else {
    job.log_info("  " + overlap);
  }
  Matrix<T> aligned_w = Matrix<T>::Zero(feature_count, w.cols());
  for (Index i = 0; i < feature_count; ++i) {
    if (row_indices[i] >= 0) aligned_w.row(i) = w.row(row_indices[i]);
  }
  w = std::move(aligned_w);
}

/// Reorders the columns of `h`, which are those of `local_range`, to the input's sample order. Clears `h` if
/// it belongs to other samples.
template <class T>
void align_initial_coefficients(const JobContext& job, const std::string& path, const List& sample_names,
                                Range local_range, Matrix<T>& h) {
  const Index sample_count = job.metadata.sample_count;
  std::vector<Index> column_indices;
  try {
    column_indices =
        align_input(job, ItemKind::kSample, {"--init " + path, format_list(sample_names), sample_count},
                    analysis::Coverage::kAll);
  } catch (const InputError& error) {
    job.log_info(std::format("  the initial H is computed from W, because {}", error.what()));
    h = {};
    return;
  }
  if (column_indices == make_indices(sample_count)) return;
  const Buffer<T> values = parallel::fetch_records<T>(
      job.comm, std::span(h.data(), h.size()),
      std::span(column_indices).subspan(local_range.first, local_range.count), h.rows());
  std::ranges::copy(values, h.data());
}

/// Returns a name for each component: its name in `basis_names` if it is fixed, and otherwise its index,
/// because a fit reorders the free components. Returns an empty list if no fixed component has a name.
List select_component_names(const List& basis_names, const FitOptions& options) {
  const std::vector<std::string> given_names = format_list(basis_names);
  if (given_names.empty() || options.fix_w.empty()) return {};
  std::vector<std::string> names = format_list(make_indices(options.rank));
  for (const Index k : options.fix_w) {
    if (k < std::ssize(given_names)) names[k] = given_names[k];
  }
  return names;
}

/// Hashes `weights` as a matrix with the sparsity pattern of `local_block`. Collective.
template <class T>
std::string compute_weights_fingerprint(const parallel::Communicator& comm, const std::vector<T>& weights,
                                        matrix::ColumnBlock<T> local_block) {
  std::copy_n(weights.begin(), std::min(weights.size(), local_block.values.size()),
              local_block.values.begin());
  return matrix::validate_matrix(comm, local_block).format_fingerprint();
}

}  // namespace

template <class T>
FitExtras<T> load_fit_extras(const JobContext& job, FitInputs<T> inputs,
                             const matrix::ColumnBlock<T>& local_block, FitOptions& options,
                             Attributes& identity, List& component_names) {
  const parallel::Communicator& comm = job.comm;
  const parallel::Partition sample_partition = comm.gather_partition(local_block.get_column_count());
  const Range local_range = sample_partition.get_block(comm.get_rank());
  FitExtras<T> extras = std::move(inputs.extras);

  if (inputs.read_initial_factors) {
    ResultData factors = inputs.read_initial_factors(sample_partition);
    load_array(factors, "W", extras.w);
    extras.w.transposeInPlace();
    align_initial_basis(job, inputs.init_path, factors.lists["feature_names"], extras.w);
    if (inputs.fixes_all_columns) options.fix_w.resize(extras.w.cols());
    if (load_array(factors, "H", extras.h))
      align_initial_coefficients(job, inputs.init_path, factors.lists["sample_names"], local_range, extras.h);
    component_names = select_component_names(factors.lists["component_names"], options);
  }
  if (options.init == Init::kGiven) {
    const std::string w_fingerprint = compute_replicated_fingerprint(comm, extras.w);
    identity["init"] = std::format("factors {}-{}", w_fingerprint, compute_fingerprint(comm, extras.h));
  }

  identity.insert({{"weights", ""}, {"uncertainties", ""}});
  if (inputs.weights.is_given()) {
    extras.weights = read_entry_weights(job, inputs.weights, local_block, identity);
  } else if (job.store != nullptr && comm.reduce_any(!extras.weights.empty())) {
    identity["weights"] = compute_weights_fingerprint(comm, extras.weights, local_block);
  }

  if (models::needs_labels(options)) {
    if (!job.input_options.labels.empty()) {
      std::vector<std::int32_t> classes = encode_labels(job.annotations.labels);
      comm.broadcast_value(classes);
      extras.classes.assign_range(std::span(classes).subspan(local_range.first, local_range.count));
    }
    identity["labels"] =
        std::format("{} {}", job.input_options.labels, compute_fingerprint(comm, extras.classes));
  }
  return extras;
}

template FitExtras<float> load_fit_extras(const JobContext&, FitInputs<float>,
                                          const matrix::ColumnBlock<float>&, FitOptions&, Attributes&, List&);
template FitExtras<double> load_fit_extras(const JobContext&, FitInputs<double>,
                                           const matrix::ColumnBlock<double>&, FitOptions&, Attributes&,
                                           List&);

}  // namespace ispnmf::workflow
