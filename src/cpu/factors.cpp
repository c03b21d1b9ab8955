#include <algorithm>

#include "cpu/operations.hpp"

namespace ispnmf::cpu {
namespace {

/// The minimum number of values per thread in an entrywise loop.
constexpr Index kEntrywiseGrainSize = 1 << 15;

template <class T>
Index get_column_grain_size(View<T> f) {
  return 1 + kEntrywiseGrainSize / std::max<Index>(f.row_count, 1);
}

template <class T>
void for_each_column_range(View<T> f, const std::function<void(Range)>& process_range) {
  parallel::run_parallel_for(f.column_count, get_column_grain_size(f), process_range);
}

template <class T>
std::vector<double> compute_row_sums(View<const T> a, bool should_square) {
  return copy_values(
      parallel::run_parallel_reduce(a.column_count, get_column_grain_size(a), [&](Range column_range) {
        Vector<double> sums = Vector<double>::Zero(a.row_count);
        Vector<T> tile_sums(a.row_count);
        for (Index j = column_range.first; j < column_range.end(); j += kTileSize) {
          tile_sums.setZero();
          const auto tile = map_to_eigen(a.slice_columns(column_range.get_subrange(j, kTileSize)));
          for (const auto& column : tile.colwise()) {
            if (should_square) {
              tile_sums += column.cwiseAbs2();
            } else {
              tile_sums += column;
            }
          }
          sums += tile_sums.template cast<double>();
        }
        return sums;
      }));
}

template <class T>
void update_hals(std::span<const double> gram, View<const T> b, const T* shift, int cycle_count, View<T> f) {
  const kernels::SplitGram<T> split = split_gram<T>(gram, f.row_count);
  parallel::run_parallel_for(f.column_count, kTileSize, [&](Range column_range) {
    get_active_kernels<T>().run_coordinate_descent(split, b.slice_columns(column_range),
                                                   shift != nullptr ? shift + column_range.first : nullptr,
                                                   cycle_count, f.slice_columns(column_range));
  });
}

template <class T>
void update_multiplicative(T beta, T exponent, kernels::MultiplicativeTerms<T> terms, T* f) {
  parallel::run_parallel_for(terms.entry_count, kEntrywiseGrainSize, [&](Range range) {
    get_active_kernels<T>().apply_multiplicative_update(
        beta, exponent,
        {terms.negative_gradient_part + range.first, terms.positive_gradient_part + range.first,
         terms.quadratic_term != nullptr ? terms.quadratic_term + range.first : nullptr, range.count},
        f + range.first);
  });
}

template <class T>
void extrapolate_columns(backend::Extrapolation<T> extrapolation, View<T> f) {
  for_each_column_range(f, [&](Range column_range) {
    for (Index j = column_range.first; j < column_range.end(); j += kTileSize)
      extrapolate_range(extrapolation, column_range.get_subrange(j, kTileSize), f);
  });
}

template <class T>
void scale_rows(std::span<const T> scales, View<T> f) {
  for_each_column_range(f, [&](Range column_range) {
    auto columns = map_to_eigen(f.slice_columns(column_range));
    columns = map_to_vector(scales).asDiagonal() * columns;
  });
}

template <class T>
void fill_columns(std::span<const T> column, View<T> f) {
  for_each_column_range(f, [&](Range column_range) {
    map_to_eigen(f.slice_columns(column_range)).colwise() = map_to_vector(column);
  });
}

template <class T>
void add_values(const T* source, Index value_count, T* destination) {
  parallel::run_parallel_for(value_count, kEntrywiseGrainSize, [&](Range range) {
    Vector<T>::Map(destination + range.first, range.count) +=
        Vector<T>::Map(source + range.first, range.count);
  });
}

template <class T>
void gather_columns(View<const T> source, const Index* indices, View<T> destination) {
  for_each_column_range(destination, [&](Range column_range) {
    for (Index j = column_range.first; j < column_range.end(); ++j)
      map_to_eigen(destination).col(j) = map_to_eigen(source).col(indices != nullptr ? indices[j] : j);
  });
}

template <class T>
void scatter_columns(View<const T> source, const Index* indices, View<T> destination) {
  for_each_column_range(source, [&](Range column_range) {
    for (Index j = column_range.first; j < column_range.end(); ++j)
      map_to_eigen(destination).col(indices[j]) = map_to_eigen(source).col(j);
  });
}

}  // namespace

template <class T>
void bind_factor_operations(Operations<T>& operations) {
  operations.multiply_matrices = matrix::multiply_matrices<T>;
  operations.compute_gram = [](View<const T> a) { return copy_values(matrix::compute_gram(a)); };
  operations.compute_inner_product = matrix::compute_inner_product<T>;
  operations.compute_row_sums = compute_row_sums<T>;
  operations.update_hals = update_hals<T>;
  operations.update_multiplicative = update_multiplicative<T>;
  operations.extrapolate_columns = extrapolate_columns<T>;
  operations.scale_rows = scale_rows<T>;
  operations.fill_columns = fill_columns<T>;
  operations.add_values = add_values<T>;
  operations.gather_columns = gather_columns<T>;
  operations.scatter_columns = scatter_columns<T>;
}

template void bind_factor_operations(Operations<float>&);
template void bind_factor_operations(Operations<double>&);

}  // namespace ispnmf::cpu
