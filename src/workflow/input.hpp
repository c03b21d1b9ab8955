#pragma once

#include "core/option_table.hpp"
#include "ispnmf/progress.hpp"
#include "matrix/validation.hpp"
#include "workflow/data_source.hpp"

/// The steps that every command with an input shares.
namespace ispnmf::workflow {

const OptionTable<InputOptions>& get_input_option_table();

/// Returns a description such as "1,440 samples (rows) x 1,024 features, dense float32, 32 x 32 images".
std::string describe_matrix(const MatrixMetadata& metadata);

/// Returns the path of `source`, its matrix, and the inferred properties with the options that override them.
std::string describe_input(const DataSource& source);

/// Stores the absolute input paths of `options` in `root`, as input_path, input_path_2, input_path_3, ...
void store_input_paths(const InputOptions& options, Attributes& root);

/// Returns the paths that `store_input_paths` stored in `root`.
std::vector<std::filesystem::path> list_stored_input_paths(const Attributes& root);

/// Reads the annotations of `source`, and reports their warning to `events`. Collective.
Annotations read_annotations(DataSource& source, EventHandler& events);

/// Reports `source` to `events` if it is a file, then calls `read_annotations`. Collective.
Annotations start_reading(DataSource& source, EventHandler& events);

/// Throws an InputError that names `source` if an entry of `local_block` violates `constraints`. Returns the
/// fingerprint of the matrix. Collective.
template <class T>
std::string validate_input(const parallel::Communicator& comm, DataSource& source,
                           const matrix::ColumnBlock<T>& local_block, matrix::InputConstraints constraints);

/// Throws an InputError if `source`, whose local samples are `local_block`, is already log-transformed.
/// Collective.
template <class T>
void require_unlogged_input(const parallel::Communicator& comm, DataSource& source,
                            const matrix::ColumnBlock<T>& local_block);

}  // namespace ispnmf::workflow
