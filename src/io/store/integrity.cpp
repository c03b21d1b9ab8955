#include "io/store/integrity.hpp"

#include <unistd.h>
#include <format>

#include "io/hdf5/hdf5.hpp"
#include "io/store/checksum.hpp"
#include "io/streams/stream.hpp"
#include "ispnmf/error.hpp"
#include "workflow/result_store.hpp"

namespace ispnmf::io {
namespace {

/// Throws an InputError if `path`, which has no checksum trailer, is a result that should have one.
void verify_file_without_checksum(const std::filesystem::path& path, const std::string& advice) {
  const std::shared_ptr<Stream> stream = open_raw_stream(path);
  const auto make_truncation_error = [&] {
    return InputError(
        std::format("{} is truncated at {} bytes; {}", path.string(), stream->get_size_bound(), advice));
  };
  Attributes root;
  haddr_t end_address = 0;
  try {
    const h5::Handle file = h5::open_file(path);
    if (H5Aexists(file, "edited") > 0) return;
    root = h5::read_attributes(file);
    h5::check_status(H5Fget_eoa(file, &end_address), "read the file's size");
  } catch (const Error& error) {
    constexpr Index kSuperblockSize = 96;
    if (std::string_view(error.what()).contains("truncated") ||
        (stream->get_size_bound() < kSuperblockSize && stream->read_string(0, 4) == "\x89HDF"))
      throw make_truncation_error();
    return;  // not HDF5, so not a result
  }
  if (!workflow::ResultHeader{root, {}, {}}.is_archive()) return;
  if (std::cmp_greater(stream->get_size_bound(), end_address))
    throw make_truncation_error();  // in the trailer
  throw InputError(std::format(
      "{} has no checksum, so it was modified or truncated after it was written; {}. If you edited "
      "it on purpose, set its root attribute edited, in h5py with file.attrs['edited'] = 1",
      path.string(), advice));
}

}  // namespace

void verify_result_integrity(const parallel::Communicator& comm, const std::filesystem::path& path,
                             const std::string& advice) {
  std::error_code ignored_error;
  if (!comm.reduce_any(comm.is_root() && std::filesystem::is_regular_file(path, ignored_error) &&
                       access(path.c_str(), R_OK) == 0))
    return;
  const ChecksumStatus status = get_checksum_status(comm, path);
  if (status == ChecksumStatus::kMismatch)
    throw InputError(
        std::format("{} is damaged: its contents do not match its checksum; {}", path.string(), advice));
  if (status == ChecksumStatus::kMissing)
    comm.run_on_root([&] { verify_file_without_checksum(path, advice); });
}

}  // namespace ispnmf::io
