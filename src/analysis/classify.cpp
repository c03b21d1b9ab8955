#include "analysis/classify.hpp"

#include <map>

#include "models/reference_samples.hpp"

namespace ispnmf::analysis {

template <class T>
std::vector<std::int32_t> classify_samples(const parallel::Communicator& comm,
                                           const Matrix<T>& training_points,
                                           std::span<const std::int32_t> classes, const Matrix<T>& queries,
                                           Index neighbour_count, Observer& observer) {
  std::vector<Index> labelled_indices = make_indices(training_points.cols());
  std::erase_if(labelled_indices, [&](Index j) { return classes[j] < 0; });
  const models::ReferenceSamples<T> references(comm, training_points, std::move(labelled_indices));
  observer.start_phase("votes");
  const graph::Neighbours<T> neighbours =
      references.find_nearest_samples(queries, neighbour_count, observer, "voters");
  const Matrix<std::int32_t> neighbour_classes =
      references.fetch_values(classes, std::span(neighbours.ids.data(), neighbours.ids.size()));

  std::vector<std::int32_t> predicted_classes;
  std::map<std::int32_t, double> vote_totals;
  for (Index j = 0; j < queries.cols(); ++j) {
    vote_totals.clear();
    for (Index neighbour_index = 0; neighbour_index < neighbours.ids.rows(); ++neighbour_index) {
      const double squared_distance =
          std::max<double>(neighbours.squared_distances(neighbour_index, j), 1e-30);
      vote_totals[neighbour_classes(j * neighbours.ids.rows() + neighbour_index)] +=
          1 / (squared_distance * squared_distance);
    }
    predicted_classes.push_back(std::ranges::max_element(vote_totals, {}, [](const auto& class_vote) {
                                  return class_vote.second;
                                })->first);
  }
  return predicted_classes;
}

template std::vector<std::int32_t> classify_samples(const parallel::Communicator&, const Matrix<float>&,
                                                    std::span<const std::int32_t>, const Matrix<float>&,
                                                    Index, Observer&);
template std::vector<std::int32_t> classify_samples(const parallel::Communicator&, const Matrix<double>&,
                                                    std::span<const std::int32_t>, const Matrix<double>&,
                                                    Index, Observer&);

}  // namespace ispnmf::analysis
