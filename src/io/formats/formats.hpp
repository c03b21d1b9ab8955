#pragma once

#include "io/loading/source.hpp"
#include "io/streams/text_file.hpp"

namespace ispnmf::io {

enum class ReadTarget { kMatrix, kLabels };

/// The properties of an input path that format detection uses.
struct FileProbe {
  std::filesystem::path path;
  bool is_directory = false;
  std::string leading_bytes;  ///< up to 1024 bytes, decompressed if the file is gzipped
  const InputOptions& options;

  /// Set only for the text formats, whose `leading_bytes` are those of this text.
  TextFile text = {};
};

struct OpenRequest : FileProbe {
  ReadTarget read_target;

  /// Data that requires a full scan of the file. Process 0 computes it, and the other processes receive it.
  std::vector<Index>& scan_index;
};

struct Format {
  const char* name;
  bool (*matches_file)(const FileProbe&);
  Source (*open_matrix)(const OpenRequest&);

  /// Returns the files that the format reads in addition to the input path.
  std::vector<std::filesystem::path> (*list_members)(const std::filesystem::path&) = nullptr;
};

// Each format is defined in a separate source file.
extern const Format kTenxDirectoryFormat;
extern const Format kImageDirectoryFormat;
extern const Format kTiffStackFormat;
extern const Format kEnviFormat;
extern const Format kMatrixMarketFormat;
extern const Format kNpyFormat;
extern const Format kNpzFormat;
extern const Format kHdf5Format;
extern const Format kMatlabFormat;
extern const Format kIdxFormat;
extern const Format kTableFormat;
extern const Format kBagOfWordsFormat;
extern const Format kLibsvmFormat;
extern const Format kTripletsFormat;

/// Detects the format of `options.path` and opens it. Not collective.
Source open_source(const InputOptions& options, ReadTarget read_target, std::vector<Index>& scan_index);

/// Returns whether `path` is neither in a binary format nor in Matrix Market format.
bool is_text_table(const std::filesystem::path& path);

/// Returns the additional files that the format of `path` reads, or an empty vector if `path` is unreadable.
std::vector<std::filesystem::path> list_member_files(const std::filesystem::path& path);

}  // namespace ispnmf::io
