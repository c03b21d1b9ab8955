#include "models/isp/out_of_sample.hpp"

#include <format>

#include "cluster/batch_alignment.hpp"
#include "graph/affinity.hpp"
#include "models/nmf/coefficients.hpp"
#include "models/nmf/sample_penalty.hpp"
#include "models/orthonormal_coordinates.hpp"
#include "models/reference_samples.hpp"
#include "optimize/problem.hpp"
#include "optimize/rules/hals.hpp"

namespace ispnmf::models {
namespace {

constexpr Index kNeighbourCount = 10;
constexpr double kNeighbourPerplexity = 3;
constexpr Index kEmbeddingBatchSize = 16384;  // bounds the memory for the neighbours' coordinates

/// Holds the coordinates of one sample's neighbours in the embedding, and their weights p_j.
template <class T>
struct SampleNeighbours {
  Eigen::Map<const Matrix<T>> points;
  Eigen::Map<const Vector<T>> weights;

  template <class Point>
  auto compute_squared_distances(const Point& y) const {
    return Eigen::Array<T, Eigen::Dynamic, 1, 0, kNeighbourCount>(
        (points.colwise() - y).colwise().squaredNorm());
  }

  /// Returns the neighbour with the largest weighted kernel sum. It selects among the local minima of the
  /// attraction, of which there is one per cluster of neighbours.
  Index find_medoid_neighbour() const {
    Eigen::Array<T, Eigen::Dynamic, 1, 0, kNeighbourCount> kernel_sums(points.cols());
    for (Index neighbour_index = 0; neighbour_index < points.cols(); ++neighbour_index)
      kernel_sums[neighbour_index] =
          (weights.array() / (1 + compute_squared_distances(points.col(neighbour_index)))).sum();
    Index best_index = 0;
    kernel_sums.maxCoeff(&best_index);
    return best_index;
  }
};

/// Runs a few majorization-minimization steps, which bound each logarithm by its tangent in the squared
/// distance.
template <class T, class NeighbourGetter>
Matrix<T> optimize_embedding(const optimize::QuadraticSubproblem<T>& reconstruction_term, T attraction,
                             const NeighbourGetter& get_neighbours) {
  constexpr int kRoundCount = 4;
  Matrix<T> y(reconstruction_term.negative_gradient_part.get_row_count(),
              reconstruction_term.negative_gradient_part.get_column_count());
  for (int round_index = 0; round_index < kRoundCount; ++round_index) {
    optimize::QuadraticSubproblem<T> bound{reconstruction_term.gram, Vector<T>(y.cols()),
                                           reconstruction_term.negative_gradient_part};
    Matrix<T>& negative_part = bound.negative_gradient_part.modify_on_host();
    parallel::run_parallel_for(y.cols(), 64, [&](Range sample_range) {
      for (Index j = sample_range.first; j < sample_range.end(); ++j) {
        const SampleNeighbours<T> neighbours = get_neighbours(j);
        if (round_index == 0) y.col(j) = neighbours.points.col(neighbours.find_medoid_neighbour());
        const auto proximal_weights = (2 * attraction * neighbours.weights.array() /
                                       (1 + neighbours.compute_squared_distances(y.col(j))))
                                          .eval();
        bound.shift[j] = proximal_weights.sum();
        negative_part.col(j) += neighbours.points.lazyProduct(proximal_weights.matrix());
      }
    });
    if (round_index + 1 < kRoundCount) {
      optimize::rules::apply_coordinate_descent(bound, 4, y);
    } else {
      minimize_columns(bound, y);
    }
  }
  return y;
}

/// Removes the shifts between the batches of the training samples at `reference_indices` and those of the new
/// samples, if either have batches. Samples without batches form one batch. Collective.
template <class T>
void align_with_training_samples(const parallel::Communicator& comm, const Factorization<T>& model,
                                 const std::vector<Index>& reference_indices,
                                 const SampleBatches& query_batches, Matrix<T>& references,
                                 Matrix<T>& queries) {
  std::vector<std::int32_t> batch_indices(references.cols());
  if (!load_array(model.model_data, kBatchIndicesName, batch_indices) && query_batches.names.empty()) return;
  if (comm.reduce_any(std::ssize(batch_indices) != references.cols()))
    throw InputError(std::format("/{} does not have one element per sample", kBatchIndicesName));
  batch_indices = preprocess::select_elements(batch_indices, reference_indices);
  const std::int32_t reference_batch_count =
      1 + comm.reduce_max(batch_indices.empty() ? 0 : std::ranges::max(batch_indices));
  for (Index j = 0; j < queries.cols(); ++j)
    batch_indices.push_back(reference_batch_count +
                            (query_batches.names.empty() ? 0 : query_batches.indices[j]));

  const Index reference_count = std::ssize(reference_indices);
  Matrix<T> points(queries.rows(), reference_count + queries.cols());
  points.leftCols(reference_count) = references(Eigen::indexing::all, reference_indices);
  points.rightCols(queries.cols()) = queries;
  const Index batch_count = reference_batch_count + std::max<Index>(1, query_batches.get_batch_count());
  Vector<double> shift_weights = cluster::compute_shift_weights(comm, points, batch_indices, batch_count);
  if (get_attribute<std::string>(model.options.parameters, "align-batches") == "yes")
    shift_weights.head(reference_batch_count).setOnes();
  points = cluster::align_batches(comm, points, batch_indices, shift_weights, model.options.seed);
  references(Eigen::indexing::all, reference_indices) = points.leftCols(reference_count);
  queries = points.rightCols(queries.cols());
}

}  // namespace

template <class T>
EmbeddedSamples<T> embed_new_samples(const parallel::Communicator& comm, const Factorization<T>& model,
                                     const Matrix<T>& products, const SampleBatches& batches,
                                     Observer& observer) {
  const Matrix<double> gram =
      matrix::compute_gram<double>(Matrix<double>(model.w.transpose().template cast<double>()));
  const OrthonormalCoordinates coordinate_system(comm, gram);
  // Search by the direction from the mean, which gives more accurate neighbours than Euclidean distance.
  std::vector<Index> nonzero_columns = find_nonzero_columns(model.products);
  const Vector<double> mean =
      comm.reduce_sum(backend::compute_row_sums(MirroredMatrix<T>(model.products).read_on_device())) /
      static_cast<double>(comm.reduce_sum(std::ssize(nonzero_columns)));
  // In one or two dimensions, directions do not separate the samples, so use Euclidean distance.
  const bool uses_directions = products.rows() > 2;
  const auto compute_search_points = [&](const Matrix<T>& sample_products) {
    return uses_directions
               ? coordinate_system.transform_products<T>(sample_products.colwise() - mean.cast<T>())
               : coordinate_system.transform_products(sample_products);
  };
  Matrix<T> references = compute_search_points(model.products);
  Matrix<T> queries = compute_search_points(products);
  observer.start_phase("neighbours");
  align_with_training_samples(comm, model, nonzero_columns, batches, references, queries);
  if (uses_directions) {
    for (auto direction : references.colwise()) direction.stableNormalize();
    for (auto direction : queries.colwise()) direction.stableNormalize();
  }
  const ReferenceSamples<T> training_samples(comm, std::exchange(references, {}), std::move(nonzero_columns));
  const graph::Neighbours<T> nearest_samples =
      training_samples.find_nearest_samples(std::exchange(queries, {}), kNeighbourCount, observer, "anchors");
  const Matrix<T> weights =
      graph::compute_conditional_probabilities(nearest_samples.squared_distances, kNeighbourPerplexity);

  observer.start_phase("placement");
  const double max_scale = model.scales.maxCoeff();  // the objective is divided by its square
  const Vector<double> scales = model.scales / max_scale;
  const Index rank = products.rows();
  const Index k = nearest_samples.ids.rows();
  EmbeddedSamples<T> embedded_samples{Matrix<T>(rank, products.cols()),
                                      Matrix<std::int32_t>(model.clustered_by ? 1 : 0, products.cols())};
  const Matrix<double> penalty_offsets = load_penalty_offsets(comm, model, /*is_required=*/false);
  const Index round_count = comm.reduce_max(ceil_div(products.cols(), kEmbeddingBatchSize));
  for (Index round_index = 0; round_index < round_count; ++round_index) {
    const Range batch_range = Range{0, products.cols()}.get_partition(round_index, round_count);
    const std::span neighbour_ids(nearest_samples.ids.data() + batch_range.first * k, batch_range.count * k);
    const Matrix<T> points = training_samples.fetch_values(model.embedding, neighbour_ids);
    const auto get_neighbours = [&](Index j) {
      return SampleNeighbours<T>{{&points(0, j * k), rank, k}, {&weights(0, batch_range.first + j), k}};
    };
    Matrix<T> linear_terms = slice_columns(products, batch_range);
    if (penalty_offsets.rows() > 0) {
      const Matrix<double> offsets = training_samples.fetch_values(penalty_offsets, neighbour_ids);
      for (Index j = 0, nearest_index = 0; j < batch_range.count; ++j) {
        nearest_samples.squared_distances.col(batch_range.first + j).minCoeff(&nearest_index);
        linear_terms.col(j) -= offsets.col(j * k + nearest_index).template cast<T>();
      }
    }
    const optimize::QuadraticSubproblem<T> reconstruction_term{
        .gram = scales.asDiagonal() * gram * scales.asDiagonal(),
        .negative_gradient_part = (scales / max_scale).cast<T>().asDiagonal() * linear_terms};
    const Matrix<T> y =
        optimize_embedding(reconstruction_term,
                           static_cast<T>(model.terms.attraction / (max_scale * max_scale)), get_neighbours);
    slice_columns(embedded_samples.embedding, batch_range) = y;

    if (!model.clustered_by) continue;
    const Matrix<std::int32_t> clusters = training_samples.fetch_values(model.clusters, neighbour_ids);
    for (Index j = 0; j < batch_range.count; ++j) {
      Index nearest_index = 0;
      get_neighbours(j).compute_squared_distances(y.col(j)).minCoeff(&nearest_index);
      embedded_samples.clusters(batch_range.first + j) = clusters(j * k + nearest_index);
    }
  }
  return embedded_samples;
}

template EmbeddedSamples<float> embed_new_samples(const parallel::Communicator&, const Factorization<float>&,
                                                  const Matrix<float>&, const SampleBatches&, Observer&);
template EmbeddedSamples<double> embed_new_samples(const parallel::Communicator&,
                                                   const Factorization<double>&, const Matrix<double>&,
                                                   const SampleBatches&, Observer&);

}  // namespace ispnmf::models
