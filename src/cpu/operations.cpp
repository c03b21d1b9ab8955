#include "cpu/operations.hpp"

namespace ispnmf::backend {

template <class T>
const Operations<T>& get_cpu_operations() {
  static const Operations<T> table = [] {
    Operations<T> operations{};
    cpu::bind_data_operations(operations);
    cpu::bind_divergence_operations(operations);
    cpu::bind_factor_operations(operations);
    cpu::bind_pair_operations(operations);
    cpu::bind_search_operations(operations);
    return operations;
  }();
  return table;
}

template const Operations<float>& get_cpu_operations();
template const Operations<double>& get_cpu_operations();

}  // namespace ispnmf::backend
