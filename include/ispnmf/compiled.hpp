#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <memory>
#include <type_traits>

/// The exported functions whose results hold Eigen matrices. Call their inline wrappers in namespace ispnmf.
///
/// Eigen's allocation and alignment depend on flags such as -march, so a matrix must be freed and computed on
/// by the side that allocated it. The library only reads its arguments, and does not export its copy of
/// Eigen's code. It returns a result with the library's deleter, which the wrapper copies into the caller's
/// allocation.
namespace ispnmf::compiled {

static_assert(std::is_same_v<Eigen::Index, std::ptrdiff_t>, "ispnmf requires Eigen's default index type");

template <class R>
using LibraryOwned = std::shared_ptr<const R>;

}  // namespace ispnmf::compiled
