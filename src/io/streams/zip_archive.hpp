#pragma once

#include <vector>

#include "io/streams/stream.hpp"

struct zip;

namespace ispnmf::io {

inline constexpr std::string_view kZipSignature = "PK\x03\x04";

/// A read-only zip archive. The streams of one archive must not be read concurrently.
class ZipArchive {
 public:
  explicit ZipArchive(const std::filesystem::path& path);

  std::vector<std::string> list_members() const;
  bool has_member(const std::string& name) const;

  /// Returns the unpacked size in bytes that the archive declares for the member `name`.
  Index get_declared_size(const std::string& name) const;

  std::shared_ptr<Stream> open_member(const std::string& name, ContentType content_type) const;

 private:
  std::shared_ptr<zip> archive_;
};

}  // namespace ispnmf::io
