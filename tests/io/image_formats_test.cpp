#include <tiffio.h>
#include <webp/encode.h>
#include <format>

#include "io/format_fixtures.hpp"

namespace ispnmf::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

class ImageFormats : public InputFiles {};

/// Writes each row of `pages` as an image of 2 rows and 3 columns, with values of the NumPy `type`.
void write_tiff_pages(const std::string& path, const Matrix<double>& pages, const std::string& type,
                      int orientation = 1) {
  const std::unique_ptr<TIFF, void (*)(TIFF*)> file(TIFFOpen(path.c_str(), "w"), TIFFClose);
  for (Index page = 0; page < pages.rows(); ++page) {
    const std::map<std::uint32_t, int> tags{
        {TIFFTAG_IMAGEWIDTH, 3},
        {TIFFTAG_IMAGELENGTH, 2},
        {TIFFTAG_BITSPERSAMPLE, 8 * (type[2] - '0')},
        {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
        {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_ORIENTATION, orientation},
        {TIFFTAG_SAMPLEFORMAT, type[1] == 'f' ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT}};
    for (const auto& [tag, value] : tags) TIFFSetField(file.get(), tag, value);
    std::string bytes = pack_numbers(flatten_row_major(pages.row(page)), type);
    TIFFWriteEncodedStrip(file.get(), 0, bytes.data(), std::ssize(bytes));
    TIFFWriteDirectory(file.get());
  }
}

TEST_F(ImageFormats, EveryImageIsReadOrNamedInAnError) {
  const Matrix<double> pixels{{10, 20, 30, 40, 50, 60}};
  std::string rgb;
  for (const double value : pixels.row(0)) rgb.append(3, static_cast<char>(value));
  std::uint8_t* webp_bytes = nullptr;
  const std::size_t webp_size =
      WebPEncodeLosslessRGB(reinterpret_cast<const std::uint8_t*>(rgb.data()), 3, 2, 9, &webp_bytes);
  write_shared_file("images/a.webp", {webp_bytes, webp_bytes + webp_size});
  WebPFree(webp_bytes);
  write_shared_file("images/b.ppm", "P6 3 2 255\n" + rgb);
  write_shared_file("images/no-extension", "P2 3 2 255\n10 20 30 40 50 60\n");
  write_on_root([&] {
    write_tiff_pages("images/c.tif", pixels, "|u1");
    tjSaveImage("images/d.bmp", reinterpret_cast<unsigned char*>(rgb.data()), 3, 0, 2, TJPF_RGB, 0);
  });
  expect_matrix({"images"}, pixels.replicate(5, 1));
  write_shared_file("images/subject01.happy", "GIF89a");
  EXPECT_THAT(get_input_error({"images"}), HasSubstr("subject01.happy: the image is not"));
}

TEST_F(ImageFormats, MaxvalAndTransparencyAreApplied) {
  write_shared_file("images/a.pgm", "P2 3 2 15\n0 5 10 15 1 2\n");
  const std::string gray_and_alpha = pack_numbers({0, 0, 0, 255, 0, 55, 9, 255, 9, 0, 255, 1}, "|u1");
  write_shared_file("images/b.png", encode_test_png(gray_and_alpha, PNG_FORMAT_GA));
  expect_matrix({"images"}, Matrix<double>{{0, 85, 170, 255, 17, 34}, {255, 0, 200, 9, 255, 255}});
}

TEST_F(ImageFormats, JpegHasItsExifOrientationAndMayHaveStrayBytes) {
  const std::string jpeg = encode_test_jpeg(pack_numbers({0, 50, 100, 150, 200, 250}, "|u1"), TJPF_GRAY);
  const std::string rotation_marker =
      "\xFF\xE1\0\x22"s + "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x03\0\0\0\0\0\0"s;
  write_shared_file("images/a.jpg", jpeg);
  write_shared_file("images/b.jpg", std::string(jpeg).insert(2, rotation_marker));
  write_shared_file("images/c.jpg", std::string(jpeg).insert(jpeg.find("\xFF\xDB"), 2, '\0'));
  const Matrix<double> x = load_matrix({"images"});
  EXPECT_EQ(x.row(1), x.row(0).reverse());
  EXPECT_EQ(x.row(2), x.row(0));
  const std::string padded_jpeg = read_file_contents("images/c.jpg");
  write_shared_file("images/c.jpg", padded_jpeg.substr(0, padded_jpeg.size() - 5));
  EXPECT_THAT(get_input_error({"images"}), HasSubstr("c.jpg: the image is truncated"));
}

TEST_F(ImageFormats, TiffPagesAreSamplesInDisplayOrientation) {
  const Matrix<double> expected{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string path = std::format("{}.tif", orientation);
    write_on_root([&] { write_tiff_pages(path, expected.row(0), "|u1", orientation); });
    EXPECT_EQ(load_matrix({path}), expected.row(orientation - 1)) << orientation;
  }
  write_on_root([&] { write_tiff_pages("stack.tif", expected / 8, "<f8"); });
  expect_matrix({"stack.tif"}, expected / 8);
  const std::string bytes = read_file_contents("stack.tif");
  write_shared_file("stack.tif", bytes.substr(0, bytes.size() / 2));
  EXPECT_THAT(get_input_error({"stack.tif"}), HasSubstr("truncated"));
  write_shared_file("images/stack.tif", bytes);
  EXPECT_THAT(get_input_error({"images"}), HasSubstr("a stack of 8 images"));
}

TEST_F(ImageFormats, EnviCubeHasOneSamplePerPixelInEveryInterleave) {
  const Matrix<double> x{{1, 7}, {2, 8}, {3, 9}, {4, 10}, {5, 11}, {6, 12}};
  const std::map<std::string, std::vector<double>> layouts{{"bip", flatten_row_major(x)},
                                                           {"bsq", flatten_row_major(x.transpose())},
                                                           {"bil", {1, 2, 3, 7, 8, 9, 4, 5, 6, 10, 11, 12}}};
  for (const auto& [interleave, values] : layouts) {
    write_shared_file(
        "cube.hdr",
        "ENVI\r\nsamples = 3\r\nlines = 2\r\nbands = 2\r\nheader offset = 1\r\ndata type = 2\r\n"
        "byte order = 1\r\nwavelength = {\r\n 400.5,\r\n 410}\r\ninterleave = " +
            interleave);
    write_shared_file("cube.img", "#" + pack_numbers(values, ">i2"));
    expect_matrix({"cube.hdr"}, x);
    expect_matrix({"cube.img"}, x);
    write_shared_file("flagged.hdr", read_file_contents("cube.hdr") + "\nbbl = {0, 1.0}\n");
    write_shared_file("flagged.img", read_file_contents("cube.img"));
    expect_matrix({"flagged.hdr"}, x.rightCols(1));
    EXPECT_EQ(load_annotations({"flagged.hdr"})[1], "410");
    expect_matrix({.path = "flagged.hdr", .feature_type = "all"}, x);
  }
  EXPECT_EQ(load_annotations({"cube.hdr"})[1], "400.5|410");
  write_shared_file("cube.img", std::string(20, 'x'));
  EXPECT_THAT(get_input_error({"cube.hdr"}), HasSubstr("truncated"));
  write_shared_file("cube.img", std::string(49, 'x'));
  EXPECT_THAT(get_input_error({"cube.hdr"}), HasSubstr("has 49 bytes"));
}

}  // namespace
}  // namespace ispnmf::test
