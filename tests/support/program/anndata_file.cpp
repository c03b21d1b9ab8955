#include "support/program/anndata_file.hpp"

#include <random>

#include "io/hdf5/hdf5.hpp"

namespace ispnmf::test {

void write_anndata(const std::string& path, const AnnDataContents& contents) {
  const io::h5::Handle file = io::h5::create_file(path);
  const auto write_frame = [&](const std::string& frame, const std::vector<std::string>& index,
                               const std::map<std::string, List>& columns) {
    io::h5::write_attributes(
        file, frame, {{"encoding-type", "dataframe"}, {"encoding-version", "0.2.0"}, {"_index", "_index"}});
    io::h5::write_attribute(io::h5::open_object(file, frame), "column-order",
                            columns | std::views::keys | std::ranges::to<std::vector>());
    io::h5::write_list(file, frame + "/_index", index);
    for (const auto& [name, list] : columns)
      io::h5::write_list(file, std::format("{}/{}", frame, name), list);
  };
  write_frame("obs", contents.cell_names, contents.obs_columns);
  write_frame("var", contents.gene_names, {});
  if (contents.matrices.contains("raw/X")) write_frame("raw/var", contents.gene_names, {});
  if (contents.is_logged) io::h5::write_attributes(file, "uns/log1p", {{"encoding-type", "dict"}});
  for (const auto& [name, x] : contents.matrices) {
    io::h5::write_rows(io::h5::create_dataset(file, name, H5T_NATIVE_DOUBLE, {x.rows(), x.cols()}),
                       {0, x.rows()}, H5T_NATIVE_DOUBLE, Matrix<double>(x.transpose()).data());
  }
}

Matrix<double> make_counts(Index row_count, Index column_count, int seed) {
  std::mt19937 generator(seed);
  return Matrix<double>::NullaryExpr(
      row_count, column_count, [&] { return std::max(static_cast<double>(generator() % 60) - 19, 0.0); });
}

std::vector<std::string> make_names(const std::string& prefix, Index name_count) {
  std::vector<std::string> names;
  while (std::ssize(names) < name_count) names.push_back(prefix + std::to_string(names.size()));
  return names;
}

std::string read_joined_list(const std::string& path, const std::string& name) {
  return join_values(format_list(io::h5::read_list(io::h5::open_object(io::h5::open_file(path), name))), "|");
}

}  // namespace ispnmf::test
