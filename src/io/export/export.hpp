#pragma once

#include <filesystem>
#include <vector>

#include "ispnmf/progress.hpp"
#include "parallel/communicator.hpp"

/// Exports a result to the formats of other tools. Each file is written atomically. Collective.
namespace ispnmf::io {

struct ExportPlan {
  std::filesystem::path result_path;
  std::filesystem::path target_path;
  std::vector<std::filesystem::path> input_paths;  ///< files that the export must not overwrite
  bool can_overwrite = false;
  std::filesystem::path original_path = {};  ///< the AnnData file that `export_annotated_copy` copies
};

/// Writes an AnnData file without X. Replaces only an unmodified ispnmf export. Returns the written paths.
std::vector<std::filesystem::path> export_anndata(const parallel::Communicator& comm, const ExportPlan& plan);

/// Writes a copy of `plan.original_path` with the result added, whose cells and genes are matched by name.
/// Reports the match to `events`. Replaces only an unmodified copy.
void export_annotated_copy(const parallel::Communicator& comm, const ExportPlan& plan, EventHandler& events);

/// Writes a directory of CSV files, and the maps of a scene. Returns the written paths.
std::vector<std::filesystem::path> export_tables(const parallel::Communicator& comm, const ExportPlan& plan);

}  // namespace ispnmf::io
