#pragma once

#include "report/markup.hpp"
#include "report/report_input.hpp"

namespace ispnmf::report {

/// Renders feature vectors as thumbnail images. Features are added in blocks, and each thumbnail pixel is the
/// mean of a square of features, so the memory use and the page size are independent of the image resolution.
class Thumbnails {
 public:
  /// Returns whether `input` has an image shape whose pixel count equals its feature count.
  static bool can_render_thumbnails(const ReportInput& input);

  Thumbnails(const ReportInput& input, Index image_count, double budget_fraction);

  /// Renders vectors with the pixels of `layout`, downsampled to at most `max_pixel_count` pixels each.
  Thumbnails(const ImageLayout& layout, Index image_count, double max_pixel_count);

  /// Adds `values`, which has one row per image and one column per feature, starting at
  /// `first_feature_index`.
  void add_features(Index first_feature_index, const Matrix<double>& values);

  /// Renders image `image_index` in greyscale. Black is the minimum of 0 and the pixels of image
  /// `reference_index`, and white is the maximum pixel of that image.
  Html render_grayscale_image(Index image_index, Index reference_index) const;

  /// Renders image `image_index` with a sequential colour map from 0 to its maximum, or with a diverging
  /// blue-white-red colour map if any image has a negative pixel.
  Html render_heat_image(Index image_index) const;

  bool has_negative_pixels() const { return (pixels_.array() < 0).any(); }

 private:
  std::vector<Index> shape_;
  bool is_column_major_;
  Index downsampling_factor_ = 1;  // source pixels per thumbnail pixel, along each axis
  Index height_;
  Index width_;
  Matrix<double> pixels_;  // one row per image
};

}  // namespace ispnmf::report
