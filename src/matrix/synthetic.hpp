#pragma once

#include <cstdint>

#include "core/random.hpp"
#include "matrix/column_block.hpp"

namespace ispnmf::matrix {

struct SyntheticOptions {
  bool is_count_data = false;    ///< selects sparse counts instead of dense images
  Index subspace_dimension = 0;  ///< if positive, selects points near one subspace per class
  Index feature_count = 1024;
  Index class_count = 10;
  Index component_count = 32;
  double density = 0.05;  ///< applies only to count data
  std::uint64_t seed = 0;

  /// For images, the standard deviation of the pixel noise relative to the maximum intensity. For counts, the
  /// fraction of terms drawn uniformly. For subspaces, the mean ratio of the noise norm to the signal norm.
  double noise_level = 0.05;
};

/// Generates labelled mixtures of components, which are Gaussian blobs for images and topics for counts. Each
/// class uses a few components, with weights that vary over a curved two-dimensional manifold. Alternatively
/// generates normally distributed points in random subspaces. A sample depends only on the seed and its
/// index.
class SyntheticGenerator {
 public:
  explicit SyntheticGenerator(const SyntheticOptions& options);

  /// Returns the height and width whose product is the feature count and whose ratio is nearest to 1.
  std::vector<Index> get_image_shape() const {
    return {image_height_, options_.feature_count / image_height_};
  }

  std::int32_t draw_label(Index sample_index) const;

  /// Returns the stored entry count of sample `sample_index` without generating the sample.
  Index draw_entry_count(Index sample_index) const;

  /// Generates the samples in `range`. Image pixels are integers from 0 to 255.
  ColumnBlock<float> generate_samples(Range range) const;

 private:
  Vector<double> draw_component_weights(Index sample_index) const;
  void draw_image(Index sample_index, Eigen::Map<Vector<float>> pixels) const;
  void draw_point(Index sample_index, Eigen::Map<Vector<float>> point) const;
  void draw_counts(Index sample_index, std::vector<float>& feature_counts, std::int32_t* indices,
                   float* values) const;

  SyntheticOptions options_;
  Random model_rng_;
  Random sample_rng_;
  Index image_height_ = 1;
  Matrix<float> blob_images_;     // feature_count x component_count
  Matrix<float> subspace_bases_;  // feature_count x (class_count x subspace_dimension)
};

}  // namespace ispnmf::matrix
