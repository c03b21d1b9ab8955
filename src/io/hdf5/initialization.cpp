#include "io/hdf5/initialization.hpp"

#include "io/hdf5/hdf5_array_reader.hpp"

namespace ispnmf::io {

void initialize_hdf5() {
  // HDF5's termination handler crashes on a file that failed to close on a full disk. With this
  // initialization order, the handler runs neither at exit nor in MPI_Finalize.
  H5dont_atexit();
  H5open();
}

Hdf5Scope::Hdf5Scope() {
  H5Eget_auto2(H5E_DEFAULT, &error_printer_, &error_printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  register_lzf_filter();
}

}  // namespace ispnmf::io
