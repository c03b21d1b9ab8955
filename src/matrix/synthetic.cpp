#include "matrix/synthetic.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "parallel/threads.hpp"

namespace ispnmf::matrix {
namespace {

constexpr Index kComponentsPerClass = 8;
constexpr double kTwoPi = 2 * std::numbers::pi;

/// The second counter of the random values of a sample. The counters of the entries start at `kFirstEntry`.
enum SampleCounter : Index { kLabel, kEntryCount, kFirstAngle, kSecondAngle, kFirstEntry };

}  // namespace

SyntheticGenerator::SyntheticGenerator(const SyntheticOptions& options)
    : options_(options),
      model_rng_(options.seed, RandomStreamId::kGeneratedModel),
      sample_rng_(options.seed, RandomStreamId::kGeneratedSample) {
  subspace_bases_ = Matrix<float>::NullaryExpr(
      options.feature_count, options.class_count * options.subspace_dimension,
      [&](Index i, Index j) { return static_cast<float>(model_rng_.draw_normal(i, j)); });
  if (options.is_count_data || options.subspace_dimension > 0) return;
  for (Index divisor = 1; divisor * divisor <= options.feature_count; ++divisor) {
    if (options.feature_count % divisor == 0) image_height_ = divisor;
  }
  const Index image_width = options.feature_count / image_height_;
  const double radius = 0.45 / std::sqrt(options.component_count);
  blob_images_.resize(options.feature_count, options.component_count);
  for (Index component = 0; component < options.component_count; ++component) {
    // The golden-ratio sequence distributes the blob centres evenly.
    const double centre_y =
        (static_cast<double>(component) + 0.5) / static_cast<double>(options.component_count);
    const double centre_x =
        std::fmod(model_rng_.draw_uniform(-1) + static_cast<double>(component) * std::numbers::phi, 1);
    for (Index pixel = 0; pixel < options.feature_count; ++pixel) {
      const auto [row, column] = std::div(pixel, image_width);
      const double distance =
          std::hypot((static_cast<double>(row) + 0.5) / static_cast<double>(image_height_) - centre_y,
                     (static_cast<double>(column) + 0.5) / static_cast<double>(image_width) - centre_x);
      blob_images_(pixel, component) =
          static_cast<float>(std::exp(-std::min(30.0, std::pow(distance / radius, 2) / 2)));
    }
  }
}

std::int32_t SyntheticGenerator::draw_label(Index sample_index) const {
  return static_cast<std::int32_t>(sample_rng_.draw_index(options_.class_count, sample_index, kLabel));
}

Index SyntheticGenerator::draw_entry_count(Index sample_index) const {
  if (!options_.is_count_data) return options_.feature_count;
  const double mean = options_.density * static_cast<double>(options_.feature_count);
  return std::max<Index>(1, std::llround(mean * (0.5 + sample_rng_.draw_uniform(sample_index, kEntryCount))));
}

Vector<double> SyntheticGenerator::draw_component_weights(Index sample_index) const {
  const Index class_index = draw_label(sample_index);
  const double first_angle = kTwoPi * sample_rng_.draw_uniform(sample_index, kFirstAngle);
  const double second_angle = kTwoPi * sample_rng_.draw_uniform(sample_index, kSecondAngle);
  Vector<double> weights = Vector<double>::Zero(options_.component_count);
  for (Index term_index = 0; term_index < kComponentsPerClass; ++term_index) {
    const double cosine_sum =
        std::cos(first_angle + kTwoPi * model_rng_.draw_uniform(class_index, 3 * term_index + 1)) +
        0.5 * std::cos(second_angle + kTwoPi * model_rng_.draw_uniform(class_index, 3 * term_index + 2));
    weights[model_rng_.draw_index(options_.component_count, class_index, 3 * term_index)] +=
        std::pow((1.5 + cosine_sum) / 3, 2) + 0.01;
  }
  return weights;
}

void SyntheticGenerator::draw_image(Index sample_index, Eigen::Map<Vector<float>> pixels) const {
  const Vector<double> mixture_weights = draw_component_weights(sample_index);
  pixels.setZero();
  for (Index component = 0; component < mixture_weights.size(); ++component) {
    if (mixture_weights[component] > 0)
      pixels += static_cast<float>(180 * mixture_weights[component]) * blob_images_.col(component);
  }
  // The noise is the sum of two uniform bytes, so one 64-bit random value covers four pixels.
  const auto deviation = static_cast<float>(options_.noise_level * std::sqrt(6.0));
  std::uint64_t bits = 0;
  for (Index pixel = 0; pixel < pixels.size(); ++pixel, bits >>= 16) {
    if (pixel % 4 == 0) bits = sample_rng_.draw_bits(sample_index, kFirstEntry + pixel);
    const float pixel_noise = deviation * (static_cast<float>((bits & 255) + (bits >> 8 & 255)) - 255);
    pixels[pixel] =
        static_cast<float>(static_cast<int>(std::clamp(pixels[pixel] + pixel_noise + 0.5F, 0.0F, 255.0F)));
  }
}

void SyntheticGenerator::draw_point(Index sample_index, Eigen::Map<Vector<float>> point) const {
  const Index dimension = options_.subspace_dimension;
  for (Index i = 0; i < point.size(); ++i)
    point[i] = static_cast<float>(options_.noise_level *
                                  sample_rng_.draw_normal(sample_index, kFirstEntry + dimension + i));
  for (Index k = 0; k < dimension; ++k) {
    point +=
        static_cast<float>(sample_rng_.draw_normal(sample_index, kFirstEntry + k) / std::sqrt(dimension)) *
        subspace_bases_.col(draw_label(sample_index) * dimension + k);
  }
}

void SyntheticGenerator::draw_counts(Index sample_index, std::vector<float>& feature_counts,
                                     std::int32_t* indices, float* values) const {
  Vector<double> mixture_weights = draw_component_weights(sample_index);
  std::partial_sum(mixture_weights.begin(), mixture_weights.end(), mixture_weights.begin());
  const auto feature_count = static_cast<double>(options_.feature_count);
  const double topic_spacing = feature_count / static_cast<double>(options_.component_count);
  const Index requested_count = draw_entry_count(sample_index);
  Index distinct_count = 0;
  for (Index draw_index = 0; distinct_count < requested_count; ++draw_index) {
    // Each topic has a distinct offset in the vocabulary, and its terms follow Zipf's law from that offset.
    const std::uint64_t bits = sample_rng_.draw_bits(sample_index, kFirstEntry + draw_index);
    const double topic_draw = static_cast<double>(bits & 0xFFFF) * 0x1p-16;
    const double noise_draw = static_cast<double>(bits >> 16 & 0xFFFF) * 0x1p-16;
    const double term_draw = static_cast<double>(bits >> 32) * 0x1p-32;
    const auto topic =
        static_cast<double>(std::upper_bound(mixture_weights.begin(), mixture_weights.end(),
                                             topic_draw * mixture_weights[mixture_weights.size() - 1]) -
                            mixture_weights.begin());
    const bool is_uniform = noise_draw < options_.noise_level ||
                            draw_index > 20 * requested_count;  // the topics may have too few terms
    const double feature_offset =
        is_uniform ? term_draw * feature_count
                   : topic * topic_spacing + std::pow(2 * topic_spacing + 1, term_draw) - 1;
    const auto feature_index =
        static_cast<std::int32_t>(static_cast<Index>(feature_offset) % options_.feature_count);
    if (feature_counts[feature_index]++ == 0) indices[distinct_count++] = feature_index;
  }
  std::sort(indices, indices + distinct_count);
  for (Index e = 0; e < distinct_count; ++e) values[e] = std::exchange(feature_counts[indices[e]], 0);
}

ColumnBlock<float> SyntheticGenerator::generate_samples(Range range) const {
  ColumnBlock<float> block;
  block.clear_columns(options_.feature_count, options_.is_count_data);
  for (Index j = range.first; j < range.end(); ++j)
    block.column_offsets.push_back(block.column_offsets.back() + draw_entry_count(j));
  block.values.resize(block.column_offsets.back());
  if (options_.is_count_data) block.feature_indices.resize(block.column_offsets.back());
  parallel::run_parallel_for(range.count, block.get_grain_size(), [&](Range column_range) {
    std::vector<float> feature_counts(options_.is_count_data ? options_.feature_count : 0);
    for (Index j = column_range.first; j < column_range.end(); ++j) {
      if (options_.is_count_data) {
        draw_counts(range.first + j, feature_counts, &block.feature_indices[block.column_offsets[j]],
                    &block.values[block.column_offsets[j]]);
      } else if (options_.subspace_dimension > 0) {
        draw_point(range.first + j, block.get_column_values(j));
      } else {
        draw_image(range.first + j, block.get_column_values(j));
      }
    }
  });
  return block;
}

}  // namespace ispnmf::matrix
