#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

/// The meaning of conventional row and column names.
namespace ispnmf::io {

enum class HeadingType {
  kUnknown,
  kIdentifier,       ///< id, SampleID, name
  kFeatureKey,       ///< gene, probe ID, OTU, mutation type: the rows are features
  kCounter,          ///< No, number, row: an identifier only if the values ascend
  kGroup,            ///< site, batch, replicate
  kDate,             ///< date, timestamp
  kCalendarField,    ///< year, month, hour
  kTime,             ///< time, depth: an axis only if the values ascend
  kCoordinate,       ///< latitude, longitude
  kSiteProperty,     ///< elevation: an annotation only beside coordinates
  kColumnCount,      ///< the numOtus of mothur
  kChromosome,       ///< chr, strand
  kFeatureProperty,  ///< start, length, retention time: an annotation only if the rows are features
  kSpectralAxis,     ///< wavelength, wavenumber, m/z
  kPhysicalAxis,     ///< frequency, energy: a spectral axis only if the values are evenly spaced
  kDescription,      ///< description, remarks
  kTaxonomy,
  kTotal,
  kStatistic,  ///< mean, standard deviation
};

/// Classifies a row or column name, regardless of case, punctuation and a unit in parentheses.
HeadingType classify_heading(std::string_view heading);

/// Returns whether `heading` is a conventional top-left cell, which makes a row of numbers a header.
bool is_key_heading(std::string_view heading);

/// Returns the number in a heading such as 400, 400 nm, wl_400 or R's X400, or nullopt for another heading.
std::optional<double> parse_axis_heading(std::string_view heading);

inline constexpr const char* kMutationTypes = "mutation types";

/// Returns what `names` denote if they are features, such as "genes" or "mutation types", or else "".
std::string identify_feature_names(std::span<const std::string> names);

/// Returns whether `names` are sample accessions, cell barcodes or names of sequencing files.
bool are_sample_names(std::span<const std::string> names);

/// Returns whether `name` is that of a row in which HTSeq or STAR counts the reads without a gene.
bool is_unassigned_read_counter(std::string_view name);

/// Returns the single name of a row with the key cells `keys`. The keys C>A and ACG give A[C>A]G.
std::string join_keys(std::span<const std::string> keys);

}  // namespace ispnmf::io
