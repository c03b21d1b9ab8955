#include "io/streams/zip_archive.hpp"

#include <zip.h>

#include <algorithm>
#include <format>

#include "core/strings.hpp"
#include "ispnmf/error.hpp"

namespace ispnmf::io {
namespace {

/// A stream of the raw bytes of a zip member, without decompression.
class ZipMember final : public SequentialStream {
 public:
  ZipMember(std::shared_ptr<zip_t> archive, const zip_stat_t& entry)
      : archive_(std::move(archive)), entry_(entry) {}

  Index get_size_bound() const override {
    return static_cast<Index>(std::min<zip_uint64_t>(entry_.comp_size, INT64_MAX));
  }

 private:
  void restart_stream() override {
    file_.reset(zip_fopen_index(archive_.get(), entry_.index, ZIP_FL_COMPRESSED));
    if (!file_) throw Error(std::format("cannot read {}: {}", entry_.name, zip_strerror(archive_.get())));
  }

  Index read_next_bytes(std::span<char> output) override {
    const Index bytes_read = zip_fread(file_.get(), output.data(), output.size());
    if (bytes_read < 0)
      throw Error(std::format("cannot read {}: {}", entry_.name, zip_file_strerror(file_.get())));
    return bytes_read;
  }

  std::shared_ptr<zip_t> archive_;
  zip_stat_t entry_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_{nullptr, zip_fclose};
};

zip_stat_t find_zip_entry(zip_t* archive, const std::string& name) {
  zip_stat_t entry;
  if (zip_stat(archive, name.c_str(), 0, &entry) != 0)
    throw Error("the archive has no member named " + format_excerpt(name));
  return entry;
}

}  // namespace

ZipArchive::ZipArchive(const std::filesystem::path& path) {
  zip_t* archive_handle = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (archive_handle == nullptr) throw Error("the zip file is truncated or corrupt");
  archive_.reset(archive_handle, zip_discard);
}

std::vector<std::string> ZipArchive::list_members() const {
  std::vector<std::string> names;
  for (zip_int64_t member_index = 0; member_index < zip_get_num_entries(archive_.get(), 0); ++member_index) {
    if (const char* name = zip_get_name(archive_.get(), member_index, 0)) names.emplace_back(name);
  }
  return names;
}

bool ZipArchive::has_member(const std::string& name) const {
  return zip_name_locate(archive_.get(), name.c_str(), 0) >= 0;
}

Index ZipArchive::get_declared_size(const std::string& name) const {
  return static_cast<Index>(std::min<zip_uint64_t>(find_zip_entry(archive_.get(), name).size, INT64_MAX));
}

std::shared_ptr<Stream> ZipArchive::open_member(const std::string& name, ContentType content_type) const {
  const zip_stat_t entry = find_zip_entry(archive_.get(), name);
  if (entry.encryption_method != ZIP_EM_NONE)
    throw Error(std::format("{} is encrypted; extract it with unzip", format_excerpt(name)));
  if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE)
    throw Error(std::format(
        "{} uses zip compression method {}, expected 0 (store) or 8 (deflate); extract it with unzip",
        format_excerpt(name), entry.comp_method));
  const auto member_stream = std::make_shared<ZipMember>(archive_, entry);
  return entry.comp_method == ZIP_CM_STORE ? member_stream
                                           : open_deflate_stream(member_stream, entry.crc, content_type);
}

}  // namespace ispnmf::io
