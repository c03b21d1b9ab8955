#include "models/model_table.hpp"

#include <algorithm>
#include <format>

#include "models/isp/isp_model.hpp"
#include "models/nmf/nmf_model.hpp"
#include "models/svd/svd_model.hpp"

namespace ispnmf::models {

std::span<const ModelEntry> get_model_table() {
  static const std::vector<ModelEntry> table{
      make_isp_entry(), make_nmf_entry(), make_semi_nmf_entry(), make_svd_entry(), make_pca_entry(),
  };
  return table;
}

const ModelEntry& find_model(Model id) {
  const std::span<const ModelEntry> table = get_model_table();
  const auto entry = std::ranges::find(table, id, &ModelEntry::id);
  if (entry != table.end()) return *entry;
  throw OptionError("model",
                    std::format("has the value {}, which is not in the model table", std::to_underlying(id)));
}

}  // namespace ispnmf::models
