#pragma once

#include "io/loading/source.hpp"
#include "io/streams/text.hpp"
#include "io/streams/text_file.hpp"

/// The parts of the Matrix Market reader that other formats with the same entry lines use.
namespace ispnmf::io {

struct MarketHeader {
  bool is_coordinate = true;
  bool is_pattern = false;  ///< the file lists no values, and each entry is 1
  bool has_integers = false;
  double symmetry_factor = 0;  ///< a(j, i) / a(i, j) if only one triangle is stored, else 0
  Index row_count = 0;
  Index column_count = 0;
  Index listed_count = 0;
  Index body_offset = 0;  ///< in bytes

  /// Returns the first row that the "array" format stores for `column`.
  Index get_first_stored_row(Index column) const {
    return symmetry_factor == 0 ? 0 : column + (symmetry_factor < 0 ? 1 : 0);
  }
};

/// Returns whether `line` is empty or starts with '%'.
bool is_market_comment(std::string_view line);

/// Returns `token` as a non-negative integer, or -1.
Index parse_market_size(std::string_view token);

/// Throws an Error if the file of `text_reader` is too short for `header.listed_count` entries.
void check_listed_count(const MarketHeader& header, const TextReader& text_reader);

/// Returns the lines "ROW COLUMN VALUE" of `file` from `header.body_offset`, whose indices are one-based.
Source make_market_coordinate_source(const TextFile& file, const MarketHeader& header);

}  // namespace ispnmf::io
