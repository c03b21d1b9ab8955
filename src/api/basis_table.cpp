#include "api/basis_table.hpp"

#include <format>

#include "core/error_context.hpp"
#include "models/fit_options.hpp"
#include "workflow/input.hpp"

namespace ispnmf::api {
namespace {

ResultData read_basis_source(const parallel::Communicator& comm, workflow::DataSource& source) {
  const workflow::MatrixMetadata& metadata = source.get_metadata();
  const Index component_count = metadata.sample_count;
  const std::string path = source.get_options().path;
  if (component_count > models::kMaxRank) {
    throw InputError(std::format("{} has {} columns, expected at most {} (one per component)", path,
                                 component_count, models::kMaxRank));
  }
  parallel::require_memory(comm, {0, 16 * static_cast<double>(component_count * metadata.feature_count)});
  matrix::ColumnBlock<double> block;
  source.read_local_block(block);
  workflow::validate_input(comm, source, block, {.allows_negative = true});

  const Index first_index = comm.gather_partition(block.get_column_count()).get_block(comm.get_rank()).first;
  Matrix<double> wt = Matrix<double>::Zero(component_count, metadata.feature_count);
  for (Index j = 0; j < block.get_column_count(); ++j)
    block.for_each_entry(
        j, [&](Index feature_index, double value) { wt(first_index + j, feature_index) = value; });
  workflow::Annotations annotations = source.read_annotations();
  return {.arrays = {{"W", make_array(comm.reduce_sum(std::move(wt)))}},
          .lists = {{"feature_names", std::move(annotations.feature_names)},
                    {"component_names", std::move(annotations.sample_names)}}};
}

}  // namespace

std::optional<ResultData> read_basis_table(Call& call, const std::filesystem::path& path,
                                           const std::string& error_context) {
  if (!call.get_files().is_non_hdf5_file(path)) return std::nullopt;
  return run_with_error_context<InputError>(error_context, [&] {
    return read_basis_source(call.get_comm(), *call.get_files().open_input(
                                                  {.path = path, .sample_axis = workflow::Axis::kColumns}));
  });
}

}  // namespace ispnmf::api
