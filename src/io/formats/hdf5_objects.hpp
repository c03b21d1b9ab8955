#pragma once

#include "io/hdf5/hdf5.hpp"
#include "io/loading/source.hpp"

/// Matrices and lists, as AnnData, 10x, loom and MATLAB encode them in HDF5.
namespace ispnmf::io {

bool is_hdf5_matrix(hid_t file, const std::string& path);
std::vector<MatrixCandidate> list_hdf5_matrices(hid_t file);
Source open_hdf5_matrix(hid_t file, const std::string& path);

/// Returns the paths of the numeric data sets with three dimensions.
std::vector<std::string> list_hdf5_cubes(hid_t file);
Source open_hdf5_cube(hid_t file, const std::string& path, workflow::CubeLayout layout);

/// Reads the vector data set, categorical group or nullable group at `path`. Empty if there is none.
List read_hdf5_list(hid_t file, const std::string& path);

/// Returns the first non-empty list among `paths`.
List read_first_hdf5_list(hid_t file, const std::vector<std::string>& paths);

/// Reads the index of the AnnData table `frame_path`, such as "obs". Empty if there is none.
List read_frame_index(hid_t file, const std::string& frame_path);

/// The layout convention of one family of HDF5 files, such as AnnData or loom.
struct Dialect {
  const char* name;
  bool (*matches_file)(hid_t file);
  std::vector<std::string> default_paths;  ///< the paths of the default matrix
  bool is_default_path_required;           ///< if false, a file's only matrix is accepted

  /// Sets the sample axis and the name and label readers of `source`. `file` stays open for its lifetime.
  void (*annotate_source)(hid_t file, const std::string& matrix_path, Source& source);
};

extern const Dialect kAnnDataDialect;
extern const Dialect kBiomDialect;
extern const Dialect kLoomDialect;
extern const Dialect kMuDataDialect;
extern const Dialect kTenxDialect;

}  // namespace ispnmf::io
