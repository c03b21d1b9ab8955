#include "io/formats/unsupported.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "core/strings.hpp"
#include "io/streams/zip_archive.hpp"

namespace ispnmf::io {
namespace {

using std::string_view_literals::operator""sv;

struct UnsupportedFormat {
  const char* name;
  std::string_view command;  ///< `{}` stands for the path
  std::vector<std::string_view> signatures;
  bool (*matches_file)(const FileProbe&) = nullptr;  ///< for a format without a signature at offset 0
};

bool has_zip_member(const FileProbe& probe, std::initializer_list<const char*> names) {
  if (!probe.leading_bytes.starts_with(kZipSignature)) return false;
  const ZipArchive archive(probe.path);
  return std::ranges::any_of(names, [&](const char* name) { return archive.has_member(name); });
}

bool is_zarr(const FileProbe& probe) {
  const std::initializer_list<const char*> names{"zarr.json", ".zgroup", ".zarray"};
  if (!probe.is_directory) return has_zip_member(probe, names);
  return std::ranges::any_of(names, [&](const char* name) {
    std::error_code ignored_error;
    return std::filesystem::exists(probe.path / name, ignored_error);
  });
}

/// A single dense matrix in Octave's text format is a table below comments, and is read as one.
bool is_octave_text(const FileProbe& probe) {
  const std::string& text = probe.leading_bytes;
  const std::size_t type_index = text.find("\n# type: ");
  if (!text.starts_with('#') || !text.contains("# name: ") || type_index == std::string::npos) return false;
  return type_index != text.rfind("\n# type: ") || !text.contains("\n# type: matrix") ||
         text.contains("# ndims: ");
}

bool is_json(const FileProbe& probe) {
  std::string text = probe.leading_bytes.substr(probe.leading_bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  std::erase_if(text, [](char character) { return is_blank(character) || character == '\n'; });
  return text.starts_with("{\"") || text.starts_with("[[") || text.starts_with("[{");
}

bool is_biom_json(const FileProbe& probe) {
  return is_json(probe) &&
         (probe.path.extension() == ".biom" || probe.leading_bytes.contains("Biological Observation"));
}

bool is_arff(const FileProbe& probe) {
  const std::string text = "\n" + to_lower_case(probe.leading_bytes);
  return text.contains("\n@relation") || (probe.path.extension() == ".arff" && text.contains("\n%"));
}

const std::vector<UnsupportedFormat>& get_unsupported_formats() {
  static const std::vector<UnsupportedFormat> formats{
      {"Zarr",
       R"cmd(python -c "import anndata; anndata.read_zarr('{}').write_h5ad('data.h5ad')")cmd",
       {},
       is_zarr},
      {"R's .rds",
       R"cmd(Rscript -e "write.csv(as.matrix(readRDS('{}')), 'data.csv')")cmd",
       {"X\n\0\0\0"sv},
       [](const FileProbe& probe) {
         return to_lower_case(probe.path.extension().string()) == ".rds" &&
                probe.leading_bytes.starts_with("A\n");
       }},
      {"R's .RData",
       R"cmd(Rscript -e "write.csv(as.matrix(get(load('{}')[1])), 'data.csv')")cmd",
       {"RDX2\n", "RDX3\n", "RDA2\n", "RDA3\n"}},
      {"Octave's text format",
       R"cmd(octave --eval "load('{}'); save('-v7', 'data.mat')")cmd",
       {},
       is_octave_text},
      {"Octave's binary format",
       R"cmd(octave --eval "load('{}'); save('-v7', 'data.mat')")cmd",
       {"Octave-1-"}},
      {"Parquet",
       R"cmd(python -c "import pandas; pandas.read_parquet('{}').to_csv('data.csv')")cmd",
       {"PAR1\x15"}},
      {"Arrow (Feather)",
       R"cmd(python -c "import pandas; pandas.read_feather('{}').to_csv('data.csv')")cmd",
       {"ARROW1\0"sv, "FEA1\0"sv}},
      {"Excel's .xls, or an encrypted workbook",
       "soffice --headless --convert-to xlsx '{}'",
       {"\xD0\xCF\x11\xE0"}},
      {"Excel's .xlsb",
       "soffice --headless --convert-to xlsx '{}'",
       {},
       [](const FileProbe& probe) { return has_zip_member(probe, {"xl/workbook.bin"}); }},
      {"OpenDocument (.ods)",
       "soffice --headless --convert-to xlsx '{}'",
       {},
       [](const FileProbe& probe) { return has_zip_member(probe, {"content.xml"}); }},
      {"Python's pickle",
       R"cmd(python -c "import pandas; pandas.DataFrame(pandas.read_pickle('{}')).to_csv('data.csv')")cmd",
       {"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"}},
      {"BIOM 1.0 (JSON)", "biom convert -i '{}' -o data.tsv --to-tsv", {}, is_biom_json},
      {"JSON", R"cmd(python -c "import pandas; pandas.read_json('{}').to_csv('data.csv')")cmd", {}, is_json},
      {"HTML",
       R"cmd(python -c "import pandas; pandas.read_html('{}')[0].to_csv('data.csv')")cmd",
       {"<!DOCTYPE html", "<!DOCTYPE HTML", "<!doctype html", "<html"}},
      {"XML", R"cmd(python -c "import pandas; pandas.read_xml('{}').to_csv('data.csv')")cmd", {"<?xml"}},
      {"Stata",
       R"cmd(python -c "import pandas; pandas.read_stata('{}').to_csv('data.csv')")cmd",
       {"<stata_dta>"}},
      {"SPSS",
       R"cmd(python -c "import pandas; pandas.read_spss('{}').to_csv('data.csv')")cmd",
       {"$FL2", "$FL3"}},
      {"SAS",
       R"cmd(python -c "import pandas; pandas.read_sas('{}').to_csv('data.csv')")cmd",
       {"HEADER RECORD*******"},
       [](const FileProbe& probe) { return probe.path.extension() == ".sas7bdat"; }},
      {"SQLite", "sqlite3 -header -csv '{}' 'select * from TABLE_NAME' > data.csv", {"SQLite format 3"}},
      {"NetCDF 3", "nccopy -k nc4 '{}' data.h5", {"CDF\x01", "CDF\x02", "CDF\x05"}},
      {"FITS",
       R"cmd(python -c "import numpy, astropy.io.fits as f; numpy.save('data.npy', f.getdata('{}'))")cmd",
       {"SIMPLE  ="}},
      {"JCAMP-DX",
       R"cmd(Rscript -e "write.csv(readJDX::readJDX('{}')[[4]], 'data.csv', row.names=FALSE)")cmd",
       {},
       [](const FileProbe& probe) { return probe.leading_bytes.contains("##JCAMP"); }},
      {"ARFF",
       R"cmd(Rscript -e "write.csv(foreign::read.arff('{}'), 'data.csv', row.names=FALSE)")cmd",
       {},
       is_arff},
      {"a Git LFS pointer", "git lfs pull --include '{}'", {"version https://git-lfs"}},
      {"bzip2",
       "bzip2 -dc '{}' > data",
       {},
       [](const FileProbe& probe) {
         return probe.leading_bytes.starts_with("BZh") && probe.leading_bytes.find("1AY&SY") == 4;
       }},
      {"xz", "xz -dc '{}' > data", {"\xFD\x37zXZ"}},
      {"Zstandard", "zstd -dc '{}' > data", {"\x28\xB5\x2F\xFD"}},
      {"7-Zip", "7z x '{}'", {"7z\xBC\xAF"}},
      {"RAR", "unrar x '{}'", {"Rar!\x1A"}},
      {"tar", "tar -xf '{}'", {}, [](const FileProbe& probe) {
         return probe.leading_bytes.find("ustar", 257) == 257 && probe.leading_bytes.contains('\0');
       }}};
  return formats;
}

}  // namespace

void reject_unsupported_format(const FileProbe& probe) {
  if (!probe.text.sheet_name.empty()) return;
  if (!probe.text.member_name.empty() && probe.leading_bytes.contains('\0') &&
      !probe.leading_bytes.starts_with("\xFF\xFE") && !probe.leading_bytes.starts_with("\xFE\xFF"))
    throw Error(
        std::format("{} is not text, and only text is read from a zip archive; extract it with: unzip '{}'",
                    format_excerpt(probe.text.member_name), probe.path.string()));
  const auto has_signature = [&](std::string_view signature) {
    return probe.leading_bytes.starts_with(signature);
  };
  for (const auto& [name, command, signatures, matches_file] : get_unsupported_formats()) {
    if (std::ranges::none_of(signatures, has_signature) && (matches_file == nullptr || !matches_file(probe)))
      continue;
    const std::string path = probe.path.string();
    throw Error(std::format("the format is {}, which is not supported; convert it with: {}", name,
                            std::vformat(command, std::make_format_args(path))));
  }
}

}  // namespace ispnmf::io
