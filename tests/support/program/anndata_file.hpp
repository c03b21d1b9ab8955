#pragma once

#include "support/program/program.hpp"

namespace ispnmf::test {

struct AnnDataContents {
  std::map<std::string, Matrix<double>> matrices;  ///< dense, by path, with one row per cell
  std::vector<std::string> cell_names;
  std::vector<std::string> gene_names;
  std::map<std::string, List> obs_columns = {};
  bool is_logged = false;  ///< the file has uns/log1p
};

void write_anndata(const std::string& path, const AnnDataContents& contents);

/// Returns `row_count` x `column_count` integers from 0 to 40, a third of which are 0.
Matrix<double> make_counts(Index row_count, Index column_count, int seed = 0);

/// Returns `prefix`0, `prefix`1, ...
std::vector<std::string> make_names(const std::string& prefix, Index name_count);

/// Returns the items of the data set `name`, joined with "|".
std::string read_joined_list(const std::string& path, const std::string& name);

}  // namespace ispnmf::test
