#pragma once

#include "io/export/export.hpp"
#include "io/hdf5/hdf5.hpp"
#include "io/store/output_lock.hpp"

/// What the two AnnData exports share: the encodings of elements, and the rule for replacing a file.
namespace ispnmf::io {

/// The root attributes that mark a file as written by `export_anndata`, and by `export_annotated_copy`.
inline constexpr const char* kExportMarker = "exported-by";
inline constexpr const char* kAnnotatedCopyMarker = "annotated-by";

/// Sets the encoding of the element `path`, which is created as a group if it does not exist.
void set_encoding(hid_t file, const std::string& path, const std::string& type,
                  const char* version = "0.2.0");

void write_array(hid_t file, const std::string& path, const List& list);

/// Writes `flags` as booleans: an item is true unless it is 0.
void write_bool_array(hid_t file, const std::string& path, const List& flags);

/// Writes `list`, the per-sample data set `dataset_name` of a result, as reals, booleans or a categorical.
void write_sample_column(hid_t file, const std::string& path, std::string_view dataset_name,
                         const List& list);

/// Throws an InputError if `plan.target_path` exists, unless `plan.can_overwrite` is set and it has the root
/// attribute `marker` and a valid checksum. Any write by another tool removes or invalidates the checksum, so
/// data that it added is never overwritten. Collective.
void check_replaceable_export(const parallel::Communicator& comm, const ExportPlan& plan,
                              const OutputLock& output_lock, const char* marker);

}  // namespace ispnmf::io
