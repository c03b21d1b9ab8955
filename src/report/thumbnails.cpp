#include "report/thumbnails.hpp"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "io/export/png.hpp"
#include "io/images/image_shape.hpp"

namespace ispnmf::report {
namespace {

/// A result has fewer than 100 thumbnails, at up to about 4 bytes per pixel, so their total size is at most
/// 2.5 MB.
constexpr double kMaxThumbnailPixelCount = 80 * 80;

std::string encode_base64(const std::string& bytes) {
  namespace iterators = boost::archive::iterators;
  using Base64Iterator = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string encoded_string(Base64Iterator(bytes.data()), Base64Iterator(bytes.data() + bytes.size()));
  encoded_string.resize(round_up(std::ssize(encoded_string), 4), '=');
  return encoded_string;
}

Html render_png(const std::string& bytes) {
  return std::format(R"(<img alt="" src="data:image/png;base64,{}">)", encode_base64(bytes));
}

}  // namespace

bool Thumbnails::can_render_thumbnails(const ReportInput& input) {
  return io::has_pixel_count(input.image_layout.shape, input.file.get_feature_count());
}

Thumbnails::Thumbnails(const ReportInput& input, Index image_count, double budget_fraction)
    : Thumbnails(input.image_layout, image_count, budget_fraction * kMaxThumbnailPixelCount) {}

Thumbnails::Thumbnails(const ImageLayout& layout, Index image_count, double max_pixel_count)
    : shape_(layout.shape), is_column_major_(layout.is_column_major.value()) {
  while (static_cast<double>(ceil_div(shape_[0], downsampling_factor_) *
                             ceil_div(shape_[1], downsampling_factor_)) > max_pixel_count)
    ++downsampling_factor_;
  height_ = ceil_div(shape_[0], downsampling_factor_);
  width_ = ceil_div(shape_[1], downsampling_factor_);
  pixels_.setZero(image_count, height_ * width_);
}

void Thumbnails::add_features(Index first_feature_index, const Matrix<double>& values) {
  for (Index f = 0; f < values.cols(); ++f) {
    const Index pixel_index = first_feature_index + f;
    const Index row =
        (is_column_major_ ? pixel_index % shape_[0] : pixel_index / shape_[1]) / downsampling_factor_;
    const Index column =
        (is_column_major_ ? pixel_index / shape_[0] : pixel_index % shape_[1]) / downsampling_factor_;
    const Index area = std::min(downsampling_factor_, shape_[0] - row * downsampling_factor_) *
                       std::min(downsampling_factor_, shape_[1] - column * downsampling_factor_);
    pixels_.col(row * width_ + column) += values.col(f) / static_cast<double>(area);
  }
}

Html Thumbnails::render_grayscale_image(Index image_index, Index reference_index) const {
  const double black_level = std::min(0.0, pixels_.row(reference_index).minCoeff());
  const double value_range = pixels_.row(reference_index).maxCoeff() - black_level;
  return render_png(io::encode_level_image((pixels_.row(image_index).array() - black_level) / value_range,
                                           height_, width_, {0x000000, 0xffffff}));
}

Html Thumbnails::render_heat_image(Index image_index) const {
  return render_png(io::encode_heat_map(pixels_.row(image_index), height_, width_, has_negative_pixels()));
}

}  // namespace ispnmf::report
