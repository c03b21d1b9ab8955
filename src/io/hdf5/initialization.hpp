#pragma once

#include <hdf5.h>

namespace ispnmf::io {

/// Initializes the HDF5 library for a program. Call once, before MPI is initialized.
void initialize_hdf5();

/// Prepares HDF5 for this library's calls. It suppresses HDF5's error printing for its lifetime, and
/// registers the LZF filter unless the process has one, such as h5py's.
class Hdf5Scope {
 public:
  Hdf5Scope();
  ~Hdf5Scope() { H5Eset_auto2(H5E_DEFAULT, error_printer_, error_printer_data_); }
  Hdf5Scope(const Hdf5Scope&) = delete;
  Hdf5Scope& operator=(const Hdf5Scope&) = delete;

 private:
  H5E_auto2_t error_printer_ = nullptr;
  void* error_printer_data_ = nullptr;
};

}  // namespace ispnmf::io
