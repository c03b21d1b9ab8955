#include <matio.h>
#include <format>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <map>
#include <utility>

#include "io/formats/formats.hpp"
#include "io/formats/matlab5.hpp"
#include "ispnmf/error.hpp"

// MAT-files before version 7.3, which is HDF5. Matrices are stored in column-major order.
namespace ispnmf::io {
namespace {

using MatVariable = std::shared_ptr<matvar_t>;

/// Returns the first error message in matio's log, the only report of some failures.
std::string& get_matio_error() {
  static std::string error_message;
  return error_message;
}

void check_matio_status(bool is_successful) {
  const std::string error_message = std::exchange(get_matio_error(), "");
  if (!is_successful || !error_message.empty())
    throw Error(std::format("the file is truncated or corrupt{}{}", error_message.empty() ? "" : ": ",
                            error_message));
}

bool is_numeric(const matvar_t& variable) {
  return variable.class_type >= MAT_C_SPARSE && variable.class_type <= MAT_C_UINT64;
}

MatrixCandidate make_candidate(const std::string& name, const matvar_t& variable) {
  return {name, static_cast<Index>(variable.dims[0]), static_cast<Index>(variable.dims[1])};
}

/// Returns "data." for "data.X", and an empty string for a top-level variable.
std::string get_struct_prefix(const std::string& name) {
  return name.substr(0, name.rfind('.') + 1);
}

std::vector<std::string> read_character_rows(const matvar_t& variable) {
  if (variable.data == nullptr) return {};
  const auto* bytes = static_cast<const unsigned char*>(variable.data);
  std::u16string code_units;
  if (variable.data_type == MAT_T_UTF8) {
    code_units = boost::locale::conv::utf_to_utf<char16_t>(bytes, bytes + variable.nbytes);
  } else if (variable.data_size == 1) {
    code_units.assign(bytes, bytes + variable.nbytes);
  } else {
    code_units.assign(static_cast<const char16_t*>(variable.data), variable.nbytes / 2);
  }
  return split_character_matrix(code_units, static_cast<Index>(variable.dims[0]));
}

/// Returns the string or the number in `cell`, an element of the cell array `array_name`.
std::string format_label_cell(const matvar_t* cell, const std::string& array_name) {
  if (cell != nullptr && cell->class_type == MAT_C_CHAR) return join_values(read_character_rows(*cell), " ");
  if (cell == nullptr || !is_numeric(*cell) || cell->class_type == MAT_C_SPARSE || cell->isComplex != 0 ||
      std::cmp_greater(cell->nbytes, cell->data_size))
    throw Error(array_name + " is not a cell array of strings or numbers");
  if (cell->data == nullptr || cell->nbytes == 0) return "";
  double value = 0;
  convert_numbers(decode_matlab_type(cell->data_type, /*is_big_endian=*/false),
                  static_cast<const char*>(cell->data), 1, &value);
  return format_list(narrow_to_integers({value}))[0];
}

class MatFile {
 public:
  explicit MatFile(const std::filesystem::path& path) {
    Mat_LogInitFunc("ispnmf", [](int level, auto* message) {  // const in newer matio
      if (level <= (MATIO_LOG_LEVEL_CRITICAL) && get_matio_error().empty()) get_matio_error() = message;
    });
    get_matio_error().clear();
    mat_t* file_handle = Mat_Open(path.c_str(), MAT_ACC_RDONLY);
    if (file_handle == nullptr) throw Error("the file is truncated or is not a MATLAB file");
    file_.reset(file_handle, Mat_Close);
    if (Mat_GetVersion(file_handle) == MAT_FT_MAT5) level5_file_.emplace(path);
    while (matvar_t* variable_info = Mat_VarReadNextInfo(file_handle)) {
      if (const MatVariable variable(variable_info, Mat_VarFree);
          variable->name != nullptr && *variable->name != '\0')
        add_variable(variable->name, variable);
    }
    // matio logs an error for MATLAB objects, which it cannot read. It does not affect the matrices.
    if (candidates_.empty()) check_matio_status(true);
    get_matio_error().clear();
  }

  const std::vector<MatrixCandidate>& get_candidates() const { return candidates_; }

  /// Returns the numeric fields of the struct `prefix` (such as "data.") without it, or with an empty
  /// `prefix` the top-level variables.
  std::vector<MatrixCandidate> list_members(const std::string& prefix) const {
    std::vector<MatrixCandidate> members;
    for (const auto& [name, row_count, column_count] : candidates_) {
      if (get_struct_prefix(name) == prefix)
        members.push_back({name.substr(prefix.size()), row_count, column_count});
    }
    return members;
  }

  Source open_variable(const std::string& name) const {
    const matvar_t& variable = *variables_.at(name);
    if (variable.isComplex != 0) throw_complex_type_error(name);
    return level5_file_ && !name.contains('.')
               ? level5_file_->open_variable(make_candidate(name, variable),
                                             variable.class_type == MAT_C_SPARSE)
               : open_loaded_variable(name);
  }

  /// Reads the variable `name`: a numeric vector, a character matrix or a cell array of strings or numbers.
  List read_labels(const std::string& name) const {
    if (!variables_.contains(name)) return {};
    const matvar_t& variable = *variables_.at(name);
    if (variable.class_type == MAT_C_CHAR) return read_character_rows(*load_variable(name));
    if (std::min(variable.dims[0], variable.dims[1]) != 1) throw Error(name + " is not a vector of labels");
    if (variable.class_type == MAT_C_SPARSE) return {};
    if (is_numeric(variable)) return std::get<DenseArrayReader>(open_variable(name).storage).read_list();
    if (variable.class_type != MAT_C_CELL)
      throw Error(name + " is neither a numeric array nor a cell array of strings; save cellstr(" + name +
                  ")");
    const MatVariable cells = load_variable(name);
    std::vector<std::string> strings(cells->dims[0] * cells->dims[1]);
    for (int cell_index = 0; cell_index < std::ssize(strings); ++cell_index)
      strings[cell_index] = format_label_cell(Mat_VarGetCell(cells.get(), cell_index), name);
    return strings;
  }

 private:
  /// Registers `variable` and, if it is a scalar struct, each of its fields as `name`.FIELD.
  void add_variable(const std::string& name, const MatVariable& variable) {
    if (variable->rank != 2 || variable->dims == nullptr) return;
    variables_[name] = variable;
    if (is_numeric(*variable)) candidates_.push_back(make_candidate(name, *variable));
    if (variable->class_type != MAT_C_STRUCT || variable->dims[0] != 1 || variable->dims[1] != 1 ||
        variable->data == nullptr)
      return;
    for (unsigned field_index = 0; field_index < Mat_VarGetNumberOfFields(variable.get()); ++field_index) {
      if (matvar_t* field = Mat_VarGetStructFieldByIndex(variable.get(), field_index, 0))
        add_variable(name + "." + Mat_VarGetStructFieldnames(variable.get()) [field_index],
                     { variable, field });
    }
  }

  MatVariable load_variable(const std::string& name) const {
    const std::string prefix = get_struct_prefix(name);
    MatVariable variable;
    if (prefix.empty()) {
      variable.reset(Mat_VarRead(file_.get(), name.c_str()), Mat_VarFree);
    } else {
      const MatVariable parent = load_variable(prefix.substr(0, prefix.size() - 1));
      variable = {parent, Mat_VarGetStructFieldByName(parent.get(), name.c_str() + prefix.size(), 0)};
    }
    check_matio_status(variable != nullptr && variable->data != nullptr);
    return variable;
  }

  /// Opens a variable of a level 4 file or a field of a struct, which is loaded into memory entirely.
  Source open_loaded_variable(const std::string& name) const {
    const MatVariable variable = load_variable(name);
    const MatrixCandidate shape = make_candidate(name, *variable);
    const NumberType type = decode_matlab_type(variable->data_type, /*is_big_endian=*/false);
    if (variable->class_type != MAT_C_SPARSE) {
      check_matio_status(std::cmp_less_equal(
          compute_checked_product(std::array{shape.row_count, shape.column_count, type.byte_count}),
          variable->nbytes));
      return make_dense_source(
          make_memory_array(name, variable, type, variable->data, shape.column_count, shape.row_count),
          /*is_column_major=*/true);
    }
    const auto& sparse_arrays = *static_cast<const mat_sparse_t*>(variable->data);
    check_matio_status(sparse_arrays.nir >= sparse_arrays.ndata);
    return make_compressed_source(
        {make_memory_array("jc", variable, sparse_arrays.jc, sparse_arrays.njc, 1),
         make_memory_array("ir", variable, sparse_arrays.ir, sparse_arrays.ndata, 1),
         make_memory_array("data", variable, type, sparse_arrays.data, sparse_arrays.ndata, 1)},
        shape.row_count, shape.column_count, /*is_column_major=*/true);
  }

  std::shared_ptr<mat_t> file_;
  std::optional<Level5File> level5_file_;
  std::map<std::string, MatVariable> variables_;
  std::vector<MatrixCandidate> candidates_;
};

Source open_matlab(const OpenRequest& request) {
  const MatFile file(request.path);
  // A struct's field is the default only if there is no top-level matrix.
  std::vector<MatrixCandidate> candidates = file.list_members("");
  const auto is_vector = [](const MatrixCandidate& candidate) {
    return std::min(candidate.row_count, candidate.column_count) <= 1;
  };
  if (!request.options.dataset.empty() || std::ranges::all_of(candidates, is_vector))
    candidates = file.get_candidates();
  const std::string name = select_candidate(candidates, request.options.dataset, {"fea", "X"});
  Source source = file.open_variable(name);
  source.dataset = name;
  source.read_labels = [file, prefix = get_struct_prefix(name)](const std::string& requested_name) {
    return file.read_labels(requested_name.empty() ? prefix + find_default_labels(file.list_members(prefix))
                                                   : requested_name);
  };
  source.list_sample_columns = [file] { return list_vector_names(file.get_candidates()); };
  source.describe_alternatives = [file, name] { return format_candidates(file.get_candidates(), name); };
  return source;
}

bool is_matlab(const FileProbe& probe) {
  // Version 4 has no signature.
  const bool is_binary = probe.leading_bytes.contains('\0');
  return probe.leading_bytes.starts_with("MATLAB 5") || (is_binary && probe.path.extension() == ".mat");
}

}  // namespace

const Format kMatlabFormat{"MATLAB", is_matlab, open_matlab};

}  // namespace ispnmf::io
