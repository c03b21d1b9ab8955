#pragma once

#include "io/hdf5/hdf5.hpp"
#include "io/loading/dense_array_reader.hpp"

namespace ispnmf::io {

/// Registers the decompression filter for LZF, which h5py and many .h5ad files use.
void register_lzf_filter();

bool is_numeric_dataset(hid_t object);

/// Opens the one- or two-dimensional data set at `path`. HDF5 decodes on a single thread, so for the common
/// layouts (contiguous, or chunked with gzip, LZF and shuffle) it only locates the bytes, and the returned
/// reader decodes them on all threads.
DenseArrayReader open_hdf5_array(hid_t location, const std::string& path);

}  // namespace ispnmf::io
