#include <format>

#include <random>

#include "io/format_fixtures.hpp"
#include "io/hdf5/hdf5.hpp"
#include "ispnmf/format.hpp"

namespace ispnmf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Formats : public InputFiles {
 protected:
  /// Calls `check_matrix` on five seeded random matrices, including one with fewer rows than processes and
  /// one large enough for multithreaded loading.
  static void for_each_random_matrix(double density,
                                     const std::function<void(const Matrix<double>&, int)>& check_matrix) {
    const ThreadCountGuard thread_scope(2);
    std::mt19937 generator(7);
    for (int seed = 0; seed < 5; ++seed) {
      SCOPED_TRACE(seed);
      const Index max_extent = seed == 0 ? 2 : 30;
      Matrix<double> x = seed == 4 ? make_random_matrix(431, 277, seed, density)
                                   : make_random_matrix(2 + generator() % max_extent,
                                                        2 + generator() % max_extent, seed, density);
      x(0, 0) = -1e-3;
      if (seed == 2) x.bottomRows(x.rows() / 2).setZero();
      check_matrix(x, seed);
    }
  }

  static std::string encode_market_array(const Matrix<double>& x) {
    return std::format("%%MatrixMarket matrix array real general\n{} {}\n{}\n", x.rows(), x.cols(),
                       join_values(flatten_row_major(x.transpose()), "\n"));
  }

  static inline const Matrix<double> kSmallMatrix{{1, 0, 2}, {0, 3, 4}};
};

TEST_F(Formats, NumPyArraysRoundTrip) {
  for_each_random_matrix(1, [](const Matrix<double>& x, int seed) {
    write_shared_file("x.npy", encode_npy(x, "<f8", seed % 2 == 0));
    write_shared_file("x.npy.gz", compress_gzip(encode_npy(x, "<f8", seed % 2 == 1)));
    write_on_root([&] { write_zip("x.npz", {{"arr_0.npy", encode_npy(x)}}, seed % 2 == 0); });
    for (const char* name : {"x.npy", "x.npy.gz", "x.npz"}) expect_matrix({name}, x);
  });
  for (const char* type : {">f4", "<f2", "<i8", ">i2", "|u1"}) {
    write_shared_file("typed.npy", encode_npy(kSmallMatrix, type));
    expect_matrix({"typed.npy"}, kSmallMatrix);
  }
}

TEST_F(Formats, ImageStacksLoadRowMajorFromCAndFortranOrder) {
  write_shared_file(
      "c.npy", encode_npy("|u1", {2, 2, 3}, pack_numbers({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, "|u1")));
  write_shared_file("f.npy", encode_npy("|u1", {2, 2, 3},
                                        pack_numbers({1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12}, "|u1"), true));
  write_shared_file("images.gz",
                    compress_gzip(pack_numbers({0, 0, 8, 3, 0, 0, 0, 2, 0, 0,  0,  2, 0, 0, 0, 3,  //
                                                1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12},
                                               "|u1")));
  write_shared_file("labels.gz", compress_gzip(pack_numbers({0, 0, 8, 1, 0, 0, 0, 2, 9, 4}, "|u1")));
  for (const char* name : {"c.npy", "f.npy", "images.gz"}) {
    EXPECT_TRUE(is_near(load_matrix({name}), Matrix<double>{{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}}, 0))
        << name;
    EXPECT_THAT(io::open_input(get_world(), {name})->get_metadata().image_shape, ElementsAre(2, 3));
    EXPECT_EQ(load_annotations({name, "", "labels.gz"})[2], "9|4");
  }
}

TEST_F(Formats, SciPySparseMatricesRoundTrip) {
  for_each_random_matrix(0.3, [](const Matrix<double>& x, int seed) {
    for (const std::string layout : {"csr", "csc", "coo"}) {
      write_on_root([&] { write_scipy_npz(layout + ".npz", x, layout, seed % 2 == 0); });
      expect_matrix({layout + ".npz"}, x);
    }
  });
}

TEST_F(Formats, MatrixMarketRoundTrips) {
  for_each_random_matrix(0.5, [](const Matrix<double>& x, int seed) {
    const std::string text = encode_market_coordinates(x, seed);
    write_shared_file("x.mtx", text);
    write_shared_file("x.mtx.gz", compress_gzip(text.substr(0, text.size() / 2)) +
                                      compress_gzip(text.substr(text.size() / 2)));
    write_shared_file("array.mtx",
                      seed % 2 == 0 ? compress_gzip(encode_market_array(x)) : encode_market_array(x));
    for (const char* name : {"x.mtx", "x.mtx.gz", "array.mtx"}) expect_matrix({name}, x);
  });
}

TEST_F(Formats, MatrixMarketTrianglesAreMirrored) {
  const Matrix<double> symmetric_matrix{{1, 2, 3}, {2, 4, 5}, {3, 5, 6}};
  const Matrix<double> skew_symmetric_matrix{{0, -2, -3}, {2, 0, -5}, {3, 5, 0}};
  const std::vector<std::pair<std::string, Matrix<double>>> cases{
      {"array real symmetric\n3 3\n1\n2\n3\n4\n5\n6", symmetric_matrix},
      {"array integer skew-symmetric\r\n3 3\r\n2\r\n\r\n3\r\n5\r\n", skew_symmetric_matrix},
      {"coordinate real skew-symmetric\n3 3 3\n2 1 2\n\n  3\t1e0  +3.0 \n% note\n3 2 5",
       skew_symmetric_matrix},
      {"coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n", Matrix<double>{{1, 1}, {1, 0}}}};
  for (const auto& [text, x] : cases) {
    write_shared_file("x.mtx", "%%MatrixMarket matrix " + text);
    expect_matrix({"x.mtx"}, x);
  }
}

TEST_F(Formats, SparsePartitionsAreBalancedByNonzeroCount) {
  constexpr Index kSampleCount = 200'003;
  Matrix<double> x = Matrix<double>::Zero(kSampleCount, 4);
  x.topRows(kSampleCount / 4).setOnes();
  x(kSampleCount - 1, 2) = 5;
  for (const char* layout : {"csr", "csc"}) {
    write_on_root([&] { write_scipy_npz("x.npz", x, layout, false); });
    EXPECT_TRUE(is_near(load_matrix({"x.npz"}), x, 0));
    matrix::ColumnBlock<float> local_block;
    io::open_input(get_world(), {"x.npz"})->read_local_block(local_block);
    EXPECT_NEAR(local_block.get_column_count() + local_block.values.size(),
                2.0 * kSampleCount / get_world().get_size(), 50);
  }
}

TEST_F(Formats, Hdf5DataSetsRoundTripInEveryStorageLayout) {
  for_each_random_matrix(1, [](const Matrix<double>& x, int /*seed*/) {
    for (const Hdf5Layout storage_layout : {Hdf5Layout::kContiguous, Hdf5Layout::kChunked, Hdf5Layout::kGzip,
                                            Hdf5Layout::kShuffledGzip, Hdf5Layout::kBigEndianGzip}) {
      write_on_root([&] { write_hdf5_dense("x.h5", "anything", x, storage_layout); });
      expect_matrix({"x.h5"}, x);
    }
  });
}

TEST_F(Formats, MatlabFilesRoundTrip) {
  for_each_random_matrix(0.4, [](const Matrix<double>& x, int /*seed*/) {
    for (const auto& [version, is_sparse] :
         {std::pair{4, false}, {6, false}, {7, false}, {6, true}, {7, true}}) {
      write_on_root([&, mat_version = version, is_sparse_matrix = is_sparse] {
        write_mat_file("x.mat", {{"data", x}}, mat_version, is_sparse_matrix);
      });
      expect_matrix({"x.mat"}, x);
    }
  });
}

TEST_F(Formats, DefaultMatrixIsSelectedOnlyIfUnambiguous) {
  const Matrix<double> column_labels{{7, 8, 7}};
  write_on_root([&] {
    write_mat_file("default_names.mat",
                   {{"fea", kSmallMatrix}, {"other", kSmallMatrix * 2}, {"gnd", Matrix<double>{{5, 6}}}}, 7,
                   false);
    write_mat_file("one.mat", {{"DATA", kSmallMatrix}, {"LABEL", column_labels}}, 7, false);
    write_mat_file("two.mat", {{"a", kSmallMatrix}, {"b", kSmallMatrix.transpose()}}, 7, false);
  });
  EXPECT_TRUE(is_near(load_matrix({"default_names.mat"}), kSmallMatrix, 0));
  EXPECT_EQ(load_annotations({"default_names.mat"})[2], "5|6");
  EXPECT_EQ(load_annotations({"one.mat"})[2], "");
  EXPECT_EQ(load_annotations({"one.mat", "", "", io::Axis::kColumns})[2], "7|8|7");
  EXPECT_THAT(get_input_error({"one.mat", "", "LABEL"}), HasSubstr("--samples-in columns"));
  EXPECT_THAT(get_input_error({"two.mat"}), HasSubstr("a (2 x 3), b (3 x 2)"));
  EXPECT_TRUE(is_near(load_matrix({"two.mat", "b"}), kSmallMatrix.transpose(), 0));
}

using Names = std::vector<std::string>;

TEST_F(Formats, ReadsAnnDataLayersNamesAndCategories) {
  write_on_root([] {
    const io::h5::Handle file = io::h5::create_file("x.h5ad");
    const std::vector<Index> shape{2, 3};
    write_compressed_matrix(file, "X", kSmallMatrix, {{"encoding-type", "csr_matrix"}, {"shape", shape}});
    write_compressed_matrix(file, "layers/twice", 2 * kSmallMatrix.transpose(),
                            {{"h5sparse_format", "csc"}, {"h5sparse_shape", shape}});
    write_compressed_matrix(file, "raw/X", kSmallMatrix.leftCols(1),
                            {{"encoding-type", "csr_matrix"}, {"shape", std::vector<Index>{2, 1}}});
    io::h5::write_attributes(file, "obs", {{"_index", "cell"}});
    const std::map<std::string, List> lists{{"obs/cell", Names{"c1", "c2"}},
                                            {"var/_index", Names{"a", "b", "c"}},
                                            {"raw/var/_index", Names{"r"}},
                                            {"obs/kind/codes", std::vector<Index>{1, -1}},
                                            {"obs/kind/categories", Names{"B", "T"}},
                                            {"obs/age/values", std::vector<Index>{3, 4}},
                                            {"obs/age/mask", std::vector<Index>{1, 0}}};
    for (const auto& [path, list] : lists) io::h5::write_list(file, path, list);
  });
  expect_matrix({"x.h5ad"}, kSmallMatrix);
  expect_matrix({"x.h5ad", "twice"}, 2 * kSmallMatrix);
  EXPECT_THAT(load_annotations({"x.h5ad", "", "kind"}), ElementsAre("c1|c2", "a|b|c", "T|"));
  EXPECT_THAT(load_annotations({"x.h5ad", "raw", "obs/age"}), ElementsAre("c1|c2", "r", "|4"));
}

TEST_F(Formats, TenxAndLoomDefaultToSamplesInColumns) {
  write_on_root([] {
    const io::h5::Handle file = io::h5::create_file("x.h5");
    write_compressed_matrix(file, "matrix", kSmallMatrix, {});
    io::h5::write_list(file, "matrix/shape", std::vector<Index>{3, 2});
    io::h5::write_list(file, "matrix/barcodes", Names{"c1", "c2"});
    io::h5::write_list(file, "matrix/features/name", Names{"a", "b", "c"});
    write_hdf5_dense("x.loom", "matrix", kSmallMatrix.transpose(), Hdf5Layout::kGzip);
    const io::h5::Handle loom(H5Fopen("x.loom", H5F_ACC_RDWR, H5P_DEFAULT), "open");
    io::h5::write_list(loom, "col_attrs/CellID", Names{"c1", "c2"});
    io::h5::write_list(loom, "row_attrs/Gene", Names{"a", "b", "c"});
  });
  write_shared_file("run/GSM1_matrix.mtx.gz",
                    compress_gzip(encode_market_coordinates(kSmallMatrix.transpose(), 0)));
  write_shared_file("run/GSM1_barcodes.tsv.gz", compress_gzip("c1\nc2\n"));
  write_shared_file("run/GSM1_genes.tsv", "\xEF\xBB\xBFid1\ta\r\nid2\tb\r\n\r\nid3\tc");
  for (const char* name : {"x.h5", "x.loom", "run", "run/GSM1_matrix.mtx.gz"}) {
    EXPECT_TRUE(is_near(load_matrix({name}), kSmallMatrix, 0)) << name;
    EXPECT_THAT(load_annotations({name}), ElementsAre("c1|c2", "a|b|c", "")) << name;
  }
  write_shared_file("run/GSM1_genes.tsv", "id1;a\nid2;b\nid3;c\n");
  EXPECT_EQ(load_annotations({"run"})[1], "a|b|c");
  write_shared_file("run/GSM1_genes.tsv", "id1\ta\n");
  EXPECT_THAT(get_input_error({"run"}),
              AllOf(HasSubstr("GSM1_genes.tsv"), HasSubstr("1 names"), HasSubstr("3 rows")));
}

TEST_F(Formats, ImageDirectoryUsesSubdirectoriesAsLabels) {
  const auto make_uniform_pixels = [](double gray_value) {
    return pack_numbers(std::vector(6, gray_value), "|u1");
  };
  write_shared_file("faces/s2/1.pgm",
                    "P5\n# made by hand\n3 2\n255\n" + pack_numbers({10, 2, 3, 4, 5, 6}, "|u1"));
  write_shared_file("faces/s2/2.PGM", "P2 3 2 255\n7 8 9\n10 11 12");
  write_shared_file("faces/s10/README", "notes");
  write_shared_file("faces/s10/._1.png", "a Mac's shadow file");
  write_shared_file("faces/s10/1.png", encode_test_png(make_uniform_pixels(90) + make_uniform_pixels(90) +
                                                           make_uniform_pixels(90),
                                                       PNG_FORMAT_RGB));
  write_shared_file("faces/s10/2.jpg", encode_test_jpeg(make_uniform_pixels(128), TJPF_GRAY));
  expect_matrix({"faces"}, Matrix<double>{{10, 2, 3, 4, 5, 6},
                                          {7, 8, 9, 10, 11, 12},
                                          {90, 90, 90, 90, 90, 90},
                                          {128, 128, 128, 128, 128, 128}});
  EXPECT_THAT(load_annotations({"faces/"}),
              ElementsAre("s2/1.pgm|s2/2.PGM|s10/1.png|s10/2.jpg", "", "s2|s2|s10|s10"));
  write_shared_file("deep/1.pgm", "P5 2 1 65535\n" + pack_numbers({258, 1000}, ">i2"));
  expect_matrix({"deep"}, Matrix<double>{{258, 1000}});

  const std::string jpeg = read_file_contents("faces/s10/2.jpg");
  write_shared_file("faces/s10/2.jpg", jpeg.substr(0, jpeg.size() - 3));
  EXPECT_THAT(get_input_error({"faces"}), HasSubstr("s10/2.jpg: the image is truncated"));
  write_shared_file("faces/s10/2.jpg", "P5 2 3 255\n" + make_uniform_pixels(1));
  EXPECT_THAT(get_input_error({"faces"}), HasSubstr("s10/2.jpg is 3 x 2"));
}

TEST_F(Formats, ColourIsConvertedToGrayscaleAtEveryBitDepth) {
  const auto repeat_pixel = [](const std::vector<double>& pixel, const std::string& type) {
    std::string values;
    for (int k = 0; k < 6; ++k) values += pack_numbers(pixel, type);
    return values;
  };
  write_shared_file("colour/1.png",
                    encode_test_png(repeat_pixel({200, 100, 50, 255}, "|u1"), PNG_FORMAT_RGBA));
  write_shared_file("colour/2.jpg", encode_test_jpeg(repeat_pixel({255, 255, 255, 128}, "|u1"), TJPF_CMYK));
  expect_matrix({"colour"}, Matrix<double>{{124}, {128}}.replicate(1, 6));
  write_shared_file("deep/1.png",
                    encode_test_png(repeat_pixel({25600, 512, 256}, "<i2"), PNG_FORMAT_LINEAR_RGB));
  write_shared_file("deep/2.png", encode_test_png(repeat_pixel({258}, "<i2"), PNG_FORMAT_LINEAR_Y));
  expect_matrix({"deep"}, Matrix<double>{{8029}, {258}}.replicate(1, 6));

  const std::string png = read_file_contents("deep/2.png");
  write_shared_file("deep/2.png", png.substr(0, png.size() - 20));
  EXPECT_THAT(get_input_error({"deep"}), HasSubstr("2.png: the image is truncated"));
}

TEST_F(Formats, TruncatedFilesAreRejected) {
  const Matrix<double> x = make_random_matrix(5, 4, 1);
  write_shared_file("x.npy", encode_npy(x));
  write_shared_file("x.npy.gz", compress_gzip(encode_npy(x)));
  write_shared_file("x.mtx.gz", compress_gzip(encode_market_coordinates(x, 0)));
  write_shared_file("x.csv.gz", compress_gzip("1,2,5\n3,4,6\n"));
  write_on_root([&] {
    write_scipy_npz("x.npz", x, "csr", true);
    write_mat_file("4.mat", {{"x", x}}, 4, false);
    write_mat_file("6.mat", {{"x", x}}, 6, false);
    write_mat_file("7.mat", {{"x", x}}, 7, false);
    write_mat_file("sparse6.mat", {{"x", x}}, 6, true);
    write_mat_file("sparse7.mat", {{"x", x}}, 7, true);
  });
  for (const std::string name : {"x.npy", "x.npy.gz", "x.mtx.gz", "x.csv.gz", "x.npz", "4.mat", "6.mat",
                                 "7.mat", "sparse6.mat", "sparse7.mat"}) {
    const std::string bytes = read_file_contents(name);
    for (Index length = std::ssize(bytes) - 1; length >= 0; length -= 7) {
      write_shared_file("prefix-" + name, bytes.substr(0, length));
      EXPECT_NE(get_input_error({"prefix-" + name}), "") << name << " truncated to " << length;
    }
  }
}

TEST_F(Formats, CorruptCompressedDataIsDetected) {
  const Matrix<double> x = make_random_matrix(40, 30, 1);
  write_shared_file("x.npy.gz", compress_gzip(encode_npy(x)));
  write_on_root([&] {
    write_zip("x.npz", {{"X.npy", encode_npy(x)}}, true);
    write_zip("stored.npz", {{"X.npy", encode_npy(x)}}, false);
    write_hdf5_dense("x.h5", "X", x, Hdf5Layout::kGzip);
    write_mat_file("x.mat", {{"X", x}}, 7, false);
  });
  for (const std::string name : {"x.npy.gz", "x.npz", "stored.npz", "x.h5", "x.mat"}) {
    std::string bytes = read_file_contents(name);
    bytes[bytes.size() - 2000] ^= 1;
    write_shared_file(name, bytes);
    EXPECT_THAT(get_input_error({name}), testing::AnyOf(HasSubstr("corrupt"), HasSubstr("CRC"))) << name;
  }
}

TEST_F(Formats, InvalidFilesAreRejectedWithTheCause) {
  const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {banner + "2 2 2\n1 1 1\n3 1 1\n", "line 4: the row index is 3"},
      {banner + "2 2 2\n1 0 1\n3 1 1\n", "line 3: the column index is 0"},
      {banner + "2 2 1\n1 1 one\n", "line 3: 'one' is not a number"},
      {banner + "2 2 2\n1 1 1.000000\n2 2", "line 4: a number is missing"},
      {banner + "2 2 1\n1 1 1 1\n", "line 3: the entry has more fields"},
      {banner + "2 2 2\n1 1 1.000000\n", "declares 2 entries, but the file lists 1"},
      {banner + "2 2 1\n1 1 1\n2 2 1\n", "declares 1 entries, but the file lists 2"},
      {banner + "9 9 900000000000\n1 1 1\n", "declares 900000000000 entries"},
      {banner + "3000000000 2 1\n1 1 1\n", "between 1 and 2147483647"},
      {banner + "2 2\n", "line 2"},
      {"%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 1\n", "complex"},
      {encode_npy("<c16", {1, 1}, std::string(16, '\0')), "complex"},
      {encode_npy("|O", {1, 1}, "pickled"), "'|O'"},
      {encode_npy("<f8", {1'000'000, 1'000'000}, "short"), "declares 1000000 x 1000000 values"},
      {encode_npy("<f8", {Index{1} << 40, Index{1} << 40}, ""), "invalid shape"},
      {encode_npy("<f8", {0, 3}, ""), "0 x 3"},
      {"", "empty"},
      {std::string("\x7F"
                   "ELF\0\0",
                   6),
       "neither UTF-8 text"}};
  for (const auto& [bytes, expected_message] : cases) {
    write_shared_file("bad", bytes);
    EXPECT_THAT(get_input_error({"bad"}), HasSubstr(expected_message));
  }
}

TEST_F(Formats, ErrorReportsTheFirstInvalidLineOfALargeFile) {
  const ThreadCountGuard thread_scope(2);
  std::string entries = "%%MatrixMarket matrix coordinate real general\n9 9 300000\n";
  std::string table = "a,b,c\n";
  for (Index line = 0; line < 300'000; ++line) {
    const bool is_invalid = line >= 200'000 && line % 10'000 == 0;
    entries += is_invalid ? "1 1 x\n" : "1 1 1\n";
    table += is_invalid ? "1,x,1\n" : "1,1,1\n";
  }
  write_shared_file("x.mtx", entries);
  write_shared_file("x.csv", table);
  EXPECT_THAT(get_input_error({"x.mtx"}), HasSubstr("line 200003:"));
  EXPECT_THAT(get_input_error({"x.csv"}), HasSubstr("line 200002, column 2 'b': 'x'"));
}

}  // namespace
}  // namespace ispnmf::test
