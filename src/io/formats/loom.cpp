#include <charconv>

#include "io/formats/hdf5_objects.hpp"
#include "io/streams/text.hpp"

// .loom: a dense genes x cells matrix. The format does not specify the name attributes, so the conventional
// paths are tried in order.
namespace ispnmf::io {
namespace {

/// Replaces each XML character reference, such as "&#946;", which is loom's encoding of non-ASCII characters.
void decode_character_references(std::string& text) {
  for (std::size_t index = text.find("&#"); index != std::string::npos; index = text.find("&#", index + 1)) {
    const bool is_hexadecimal = text[index + 2] == 'x';
    std::uint32_t code_point = 0;
    const auto [digits_end, parse_error] =
        std::from_chars(&text[index + (is_hexadecimal ? 3 : 2)], text.data() + text.size(), code_point,
                        is_hexadecimal ? 16 : 10);
    if (parse_error != std::errc() || *digits_end != ';' || code_point == 0) continue;
    if (const std::string character = to_utf8({static_cast<char32_t>(code_point)}); !character.empty())
      text.replace(index, digits_end + 1 - &text[index], character);
  }
}

List read_loom_attribute(hid_t file, const std::vector<std::string>& paths) {
  List list = read_first_hdf5_list(file, paths);
  if (auto* strings = std::get_if<std::vector<std::string>>(&list)) {
    for (std::string& text : *strings) decode_character_references(text);
  }
  return list;
}

void annotate_loom(hid_t file, const std::string& /*matrix_path*/, Source& source) {
  source.sample_axis = Axis::kColumns;
  source.read_names = [file](Axis axis) {
    if (axis == Axis::kColumns)
      return read_loom_attribute(file, {"col_attrs/CellID", "col_attrs/obs_names", "col_attrs/colnames"});
    return read_loom_attribute(
        file, {"row_attrs/Gene", "row_attrs/var_names", "row_attrs/rownames", "row_attrs/Accession"});
  };
  source.list_sample_columns = [file] { return h5::list_objects(h5::open_object(file, "col_attrs")); };
  source.read_labels = [file](const std::string& requested_name) {
    return requested_name.empty()
               ? List()
               : read_loom_attribute(
                     file, {"col_attrs/" + requested_name, "row_attrs/" + requested_name, requested_name});
  };
}

bool is_loom(hid_t file) {
  return h5::has_object(file, "matrix") && h5::has_object(file, "col_attrs");
}

}  // namespace

const Dialect kLoomDialect{"loom", is_loom, {"matrix"}, true, annotate_loom};

}  // namespace ispnmf::io
