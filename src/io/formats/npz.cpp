#include <format>

#include "io/formats/formats.hpp"
#include "io/formats/npy.hpp"
#include "io/streams/descriptor.hpp"
#include "io/streams/text.hpp"
#include "io/streams/zip_archive.hpp"

// A zip archive of NumPy arrays, from np.savez or, for one sparse matrix, from scipy.sparse.save_npz.
namespace ispnmf::io {
namespace {

class NpzArchive {
 public:
  explicit NpzArchive(const std::filesystem::path& path) : archive_(path) {}

  bool has_array(const std::string& name) const { return archive_.has_member(name + ".npy"); }

  NpyArray open_array(const std::string& name) const {
    if (!has_array(name)) throw Error("the archive has no array named " + name);
    return run_with_error_context<Error>(
        name, [&] { return NpyArray(archive_.open_member(name + ".npy", ContentType::kBinary)); });
  }

  std::vector<MatrixCandidate> list_candidates() const {
    std::vector<MatrixCandidate> matrix_candidates;
    for (std::string name : archive_.list_members()) {
      if (!name.ends_with(".npy")) continue;
      name.resize(name.size() - 4);
      const NpyArray member_array = open_array(name);
      const std::span shape = member_array.get_shape();
      if (shape.size() == 1 || (shape.size() > 1 && member_array.is_numeric()))
        matrix_candidates.push_back({name, shape[0], compute_checked_product(shape.subspan(1))});
    }
    return matrix_candidates;
  }

 private:
  ZipArchive archive_;
};

Source make_coordinate_source(const NpzArchive& file, Index row_count, Index column_count) {
  const DenseArrayReader row_indices = file.open_array("row").open_flat_array("row");
  const DenseArrayReader column_indices = file.open_array("col").open_flat_array("col");
  const DenseArrayReader values = file.open_array("data").open_flat_array("data");
  if (row_indices.row_count != values.row_count || column_indices.row_count != values.row_count)
    throw Error(std::format("row, col and data must have equal lengths, got {}, {} and {}",
                            row_indices.row_count, column_indices.row_count, values.row_count));
  const auto scan_partition = [=](int partition_index, int partition_count, const EntrySink& sink) {
    constexpr Index kBatchSize = 1 << 18;
    const Range local_range = Range{0, values.row_count}.get_partition(partition_index, partition_count);
    EntryBatch batch;
    for (batch.file_offset = local_range.first; batch.file_offset < local_range.end();
         batch.file_offset += kBatchSize) {
      const Range batch_range = local_range.get_subrange(batch.file_offset, kBatchSize);
      batch.resize(batch_range.count);
      read_indices(row_indices, batch_range, row_count, "rows", batch.row_indices.data());
      read_indices(column_indices, batch_range, column_count, "columns", batch.column_indices.data());
      values.read_rows(batch_range, batch.values.data());
      sink(batch);
    }
    return local_range.count;
  };
  return {.element_type = values.element_type,
          .row_count = row_count,
          .column_count = column_count,
          .stored_count = values.row_count,
          .storage = CoordinateStorage{values.row_count, scan_partition}};
}

Source make_scipy_source(const NpzArchive& file) {
  const std::vector<std::string> layout = format_list(file.open_array("format").read_list());
  const List extents = file.open_array("shape").read_list();
  const auto* shape = std::get_if<std::vector<Index>>(&extents);
  if (layout.size() != 1 || shape == nullptr || shape->size() != 2)
    throw Error("the arrays 'format' and 'shape' do not describe a two-dimensional sparse matrix");
  if (layout[0] == "coo") return make_coordinate_source(file, (*shape)[0], (*shape)[1]);
  if (layout[0] != "csr" && layout[0] != "csc")
    throw Error(
        std::format("unsupported sparse format {}, expected csr, csc or coo; save the matrix's .tocsr()",
                    format_excerpt(layout[0])));
  const auto open_member_array = [&](const char* name) {
    return file.open_array(name).open_flat_array(name);
  };
  return make_compressed_source(
      {open_member_array("indptr"), open_member_array("indices"), open_member_array("data")}, (*shape)[0],
      (*shape)[1], layout[0] == "csc");
}

Source open_npz(const OpenRequest& request) {
  const NpzArchive file(request.path);
  if (file.has_array("format") && file.has_array("shape") && file.has_array("data")) {
    Source source = make_scipy_source(file);
    source.format = "SciPy sparse";
    return source;
  }
  const std::vector<MatrixCandidate> candidates = file.list_candidates();
  const std::string name = select_candidate(candidates, request.options.dataset, {"X", "x"});
  Source source = run_with_error_context<Error>(name, [&] { return file.open_array(name).make_source(); });
  source.dataset = name;
  source.read_labels = [=](const std::string& requested_name) {
    const std::string labels_name = requested_name.empty() ? find_default_labels(candidates) : requested_name;
    if (!file.has_array(labels_name)) return List();
    const NpyArray array = file.open_array(labels_name);
    return requested_name.empty() && !array.is_numeric() ? List() : array.read_list();
  };
  source.list_sample_columns = [=] { return list_vector_names(candidates); };
  source.describe_alternatives = [=] { return format_candidates(candidates, name); };
  return source;
}

bool is_npz(const FileProbe& probe) {
  return probe.leading_bytes.starts_with(kZipSignature) &&
         std::ranges::any_of(ZipArchive(probe.path).list_members(),
                             [](const std::string& name) { return name.ends_with(".npy"); });
}

}  // namespace

const Format kNpzFormat{"NumPy", is_npz, open_npz};

}  // namespace ispnmf::io
