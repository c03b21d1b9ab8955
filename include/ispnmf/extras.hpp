#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <vector>

namespace ispnmf {

/// The inputs that some variants need besides X. Each member may be empty.
template <class T>
struct FitExtras {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

  /// For Init::kGiven: features x at most r, replicated; the remaining columns are initialized randomly.
  Matrix w;
  Matrix h;  ///< r x local samples, as in a result; if empty, it is computed from `w`

  std::vector<std::int32_t>
      classes;             ///< for the Fisher penalty: each local sample's class from 0, or -1 if unknown
  std::vector<T> weights;  ///< one weight per stored entry of the local columns, in storage order
};

}  // namespace ispnmf
