#include <matio.h>

#include <array>

#include "io/format_fixtures.hpp"

namespace ispnmf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

class AnnotatedFormats : public InputFiles {
 protected:
  /// Writes `lists`, and `counts_` in CSR format to the group `matrix_path`.
  void write_counts_file(
      const std::string& path, const std::string& matrix_path, const Attributes& attributes,
      const std::map<std::string, List>& lists,
      const std::function<void(hid_t)>& edit_file = [](hid_t) {}) const {
    write_on_root([&] {
      const io::h5::Handle file = io::h5::create_file(path);
      write_compressed_matrix(file, matrix_path, counts_, attributes);
      for (const auto& [name, list] : lists) io::h5::write_list(file, name, list);
      edit_file(file);
    });
  }

  const Matrix<double> counts_{{1, 900, 2}, {0, 800, 3}};
  const Attributes csr_attributes_{{"encoding-type", "csr_matrix"}, {"shape", std::vector<Index>{2, 3}}};
};

TEST_F(AnnotatedFormats, TenxDefaultsToGeneExpression) {
  write_counts_file(
      "x.h5", "matrix", {},
      {{"matrix/shape", std::vector<Index>{3, 2}},
       {"matrix/barcodes", Strings{"c1", "c2"}},
       {"matrix/features/name", Strings{"a", "CD3", "b"}},
       {"matrix/features/feature_type", Strings{"Gene Expression", "Antibody Capture", "Gene Expression"}}});
  write_shared_file("sparse/matrix.mtx", encode_market_coordinates(counts_.transpose(), 0));
  write_shared_file("dense/matrix.mtx",
                    "%%MatrixMarket matrix array real general\n3 2\n1\n900\n2\n0\n800\n3\n");
  for (const std::string directory : {"sparse", "dense"}) {
    write_shared_file(directory + "/barcodes.tsv", "c1\nc2\n");
    write_shared_file(directory + "/features.tsv",
                      "1\ta\tGene Expression\n2\tCD3\tAntibody Capture\n3\tb\tGene Expression\n");
  }
  for (const char* path : {"x.h5", "sparse", "dense"}) {
    expect_matrix({path}, Matrix<double>{{1, 0}, {2, 3}});
    EXPECT_THAT(load_annotations({path}), ElementsAre("c1|c2", "a|b", ""));
    expect_matrix({.path = path, .feature_type = "antibody capture"}, Matrix<double>{{900, 800}});
    expect_matrix({.path = path, .feature_type = "all"}, counts_.transpose());
    EXPECT_THAT(get_input_error({.path = path, .feature_type = "Peaks"}),
                HasSubstr("has Antibody Capture, Gene Expression"));
  }
  write_shared_file("x.npy", encode_npy(counts_));
  EXPECT_THAT(get_input_error({.path = "x.npy", .feature_type = "all"}), HasSubstr("--feature-type"));
}

TEST_F(AnnotatedFormats, AnnDataDefaultsToGeneExpression) {
  write_counts_file(
      "x.h5ad", "X", csr_attributes_,
      {{"obs/_index", Strings{"c1", "c2"}},
       {"var/_index", Strings{"a", "CD3", "b"}},
       {"var/feature_types", Strings{"Gene Expression", "Antibody Capture", "Gene Expression"}}});
  expect_matrix({"x.h5ad"}, Matrix<double>{{1, 2}, {0, 3}});
  EXPECT_THAT(load_annotations({"x.h5ad"}), ElementsAre("c1|c2", "a|b", ""));
  expect_matrix({.path = "x.h5ad", .feature_type = "all"}, counts_);
}

TEST_F(AnnotatedFormats, AtacPeaksAreNamedByTheirCoordinates) {
  write_shared_file("atac/matrix.mtx", encode_market_coordinates(counts_, 0));
  write_shared_file("atac/barcodes.tsv", "c1\nc2\nc3\n");
  write_shared_file("atac/peaks.bed", "chr1\t10\t50\nchrX\t7\t9\n");
  EXPECT_THAT(load_annotations({"atac"}), ElementsAre("c1|c2|c3", "chr1:10-50|chrX:7-9", ""));
}

TEST_F(AnnotatedFormats, AnnDataFollowsExternalLinksAndReadsDataFrames) {
  write_on_root([&] { write_hdf5_dense("other.h5", "X", 2 * counts_, Hdf5Layout::kContiguous); });
  write_counts_file("x.h5ad", "X", csr_attributes_,
                    {{"obs/_index", Strings{"c1", "c2"}},
                     {"var/_index", Strings{"a", "b", "c"}},
                     {"obsm/frame/p", std::vector<Index>{1, 2}},
                     {"obsm/frame/q", std::vector{0.5, 4.0}}},
                    [](hid_t file) {
                      io::h5::write_attribute(io::h5::open_object(file, "obsm/frame"), "column-order",
                                              {"q", "p"});
                      io::h5::write_attributes(file, "layers", {});
                      H5Lcreate_external("other.h5", "X", file, "layers/counts", H5P_DEFAULT, H5P_DEFAULT);
                      H5Lcreate_external("absent.h5", "X", file, "layers/absent", H5P_DEFAULT, H5P_DEFAULT);
                    });
  expect_matrix({"x.h5ad", "layers/counts"}, 2 * counts_);
  EXPECT_THAT(get_input_error({"x.h5ad", "layers/absent"}), HasSubstr("is a link"));
  expect_matrix({"x.h5ad", "obsm/frame"}, Matrix<double>{{0.5, 1}, {4, 2}});
  EXPECT_THAT(load_annotations({"x.h5ad", "obsm/frame"}), ElementsAre("c1|c2", "q|p", ""));
}

TEST_F(AnnotatedFormats, MuDataModalityHasItsOwnNames) {
  write_counts_file("x.h5mu", "mod/rna/X", csr_attributes_,
                    {{"obs/_index", Strings{"c1", "c2"}},
                     {"obs/kind", Strings{"B", "T"}},
                     {"var/_index", Strings{"CD3", "a", "b", "c"}},
                     {"mod/rna/obs/_index", Strings{"c1", "c2"}},
                     {"mod/rna/var/_index", Strings{"a", "b", "c"}}});
  for (const char* dataset : {"", "rna", "mod/rna"})
    EXPECT_THAT(load_annotations({"x.h5mu", dataset, "kind"}), ElementsAre("c1|c2", "a|b|c", "B|T"));
}

TEST_F(AnnotatedFormats, BiomSamplesAreColumns) {
  write_counts_file(
      "x.biom", "sample/matrix", {},
      {{"sample/ids", Strings{"s1", "s2"}}, {"observation/ids", Strings{"a", "b", "c"}}},
      [](hid_t file) { io::h5::write_attributes(file, "/", {{"shape", std::vector<Index>{3, 2}}}); });
  EXPECT_EQ(load_matrix({"x.biom"}), counts_);
  EXPECT_THAT(load_annotations({"x.biom"}), ElementsAre("s1|s2", "a|b|c", ""));
}

TEST_F(AnnotatedFormats, NamesAreValidUtf8) {
  write_counts_file("x.loom", "matrix", csr_attributes_,
                    {{"row_attrs/Gene", Strings{"IL1&#946;", "R&#D&#"}},
                     {"col_attrs/CellID", Strings{"&#xE9;", "b", "c"}}});
  EXPECT_THAT(load_annotations({"x.loom"}), ElementsAre("é|b|c", "IL1β|R&#D&#", ""));
  write_counts_file("latin.h5", "X", csr_attributes_, {{"sample_names", Strings{"a", "caf\xE9"}}});
  EXPECT_THAT(get_input_error({"latin.h5"}), HasSubstr("sample_names[1], 'caf', is not UTF-8"));
}

TEST_F(AnnotatedFormats, Hdf5MayFollowAUserBlock) {
  write_on_root([&] { write_hdf5_dense("x.h5", "X", counts_, Hdf5Layout::kContiguous); });
  write_shared_file("x.hdf", std::string(4096, '#') + read_file_contents("x.h5"));
  expect_matrix({"x.hdf"}, counts_);
}

TEST_F(AnnotatedFormats, IncompleteSparseGroupIsRejected) {
  for (const std::string member : {"indptr", "indices", "data"}) {
    write_counts_file(member + ".h5", "X", csr_attributes_, {},
                      [&](hid_t file) { H5Ldelete(file, ("X/" + member).c_str(), H5P_DEFAULT); });
    EXPECT_THAT(get_input_error({member + ".h5"}), HasSubstr("/X has no data set " + member));
  }
}

TEST_F(AnnotatedFormats, MatlabStructFieldsAndCharacterLabelsAreRead) {
  const auto create_variable = [](const char* name, matio_classes class_type, matio_types type,
                                  std::array<std::size_t, 2> shape, void* data) {
    return Mat_VarCreate(name, class_type, type, 2, shape.data(), data, 0);
  };
  for (const matio_compression compression : {MAT_COMPRESSION_NONE, MAT_COMPRESSION_ZLIB}) {
    const std::string path = std::to_string(compression) + ".mat";
    write_on_root([&] {
      Matrix<float> values = counts_.cast<float>();
      std::array classes{7.0, 9.0};
      std::string characters = "Tc d";
      std::array<matvar_t*, 3> fields{
          create_variable("X", MAT_C_SINGLE, MAT_T_SINGLE, {2, 3}, values.data()),
          create_variable("y", MAT_C_DOUBLE, MAT_T_DOUBLE, {1, 2}, classes.data()), nullptr};
      std::array cells{create_variable("", MAT_C_DOUBLE, MAT_T_DOUBLE, {1, 1}, classes.data()),
                       create_variable("", MAT_C_CHAR, MAT_T_UINT8, {1, 2}, characters.data())};
      mat_t* file = Mat_CreateVer(path.c_str(), nullptr, MAT_FT_MAT5);
      for (matvar_t* variable :
           {create_variable("data", MAT_C_STRUCT, MAT_T_STRUCT, {1, 1}, static_cast<void*>(fields.data())),
            create_variable("cells", MAT_C_CELL, MAT_T_CELL, {2, 1}, static_cast<void*>(cells.data())),
            create_variable("kinds", MAT_C_CHAR, MAT_T_UINT8, {2, 2}, characters.data())}) {
        Mat_VarWrite(file, variable, compression);
        Mat_VarFree(variable);
      }
      Mat_Close(file);
    });
    expect_matrix({path, "data.X"}, counts_);
    EXPECT_EQ(load_annotations({path})[2], "7|9");
    EXPECT_EQ(load_annotations({path, "", "kinds"})[2], "T|cd");
    EXPECT_EQ(load_annotations({path, "", "cells"})[2], "7|Tc");
  }
}

}  // namespace
}  // namespace ispnmf::test
