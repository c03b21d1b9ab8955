#include "io/tables/headings.hpp"

#include <format>

#include <algorithm>
#include <array>
#include <ranges>
#include <regex>
#include <unordered_map>

#include "io/tables/table_sample.hpp"

namespace ispnmf::io {
namespace {

/// Names are truncated to this length, which bounds the recursion depth of std::regex.
constexpr std::size_t kMaxMatchedNameLength = 64;

/// The space-separated headings of each type, as `normalize_heading` returns them.
constexpr std::array<std::pair<HeadingType, std::string_view>, 18> kHeadingsByType{{
    {HeadingType::kIdentifier,
     "feature id ids identifier index idx name names sample samples samplename sampleno samplenumber "
     "samplecode "
     "samplecodenumber cell barcode unnamed0 rownames rowname accession subject patient specimen spectrum "
     "uid "
     "pid eid fid iid pmid taxid fips zipcode postcode isbn"},
    {HeadingType::kFeatureKey,
     "gene genes genename genenames genesymbol symbol hugosymbol hgncsymbol mgisymbol hgnc geneidentifier "
     "entrez "
     "entrezgene ensembl ensemblgene ensgene ncbigene refseq probe probes probeset probename idref "
     "transcript "
     "tracking locustag orf yorf mirna otu otus asv zotu featureid cladename "
     "representativesequence mutationtype mutationtypes mutationstype muttype somaticmutationtype "
     "substitutiontype trinucleotide hybridizationref compositeelementref"},
    {HeadingType::kCounter,
     "no nr num number row rownumber sno slno srno serial obs observation record case code scan pixel"},
    {HeadingType::kGroup,
     "site station plot transect quadrat batch replicate rep block group cluster treatment condition plate "
     "well "
     "run user item"},
    {HeadingType::kDate,
     "date datetime timestamp datum unixtime epochtime sampledate samplingdate startdate enddate datelocal "
     "dategmt dateutc timeutc timelocal starttime endtime timestampstart timestampend"},
    {HeadingType::kCalendarField,
     "year yr month mnth day hour hr minute doy dayofyear julianday week weekday season quarter"},
    {HeadingType::kTime, "time times elapsedtime timepoint seconds minutes hours days"},
    {HeadingType::kCoordinate,
     "latitude longitude lat lon lng decimallatitude decimallongitude sitelatitude sitelongitude easting "
     "northing utmx utmy xcoord ycoord"},
    {HeadingType::kSiteProperty, "long elevation elev altitude alt"},
    {HeadingType::kColumnCount, "numotus numasvs"},
    {HeadingType::kChromosome, "chr chrom chromosome seqname seqnames strand"},
    {HeadingType::kFeatureProperty,
     "start end stop length len width position pos chromstart chromend txstart txend genestart geneend "
     "startposition endposition genelength transcriptlength effectivelength efflength exoniclength gc "
     "gccontent "
     "gweight gorder rt rtmed rtmin rtmax mzmin mzmax npeaks retentiontime rowretentiontime averagert mass "
     "charge"},
    {HeadingType::kSpectralAxis,
     "wavelength wavelengths wavelen wavenumber wavenumbers ramanshift "
     "chemicalshift mz mzmed rowmz averagemz 2theta twotheta"},
    {HeadingType::kPhysicalAxis,
     "nm cm1 wl wvl wave lambda ppm frequency freq energy channel band shift amu"},
    {HeadingType::kDescription,
     "description desc note notes remark remarks comment comments annotation genetitle"},
    {HeadingType::kTaxonomy, "taxonomy consensuslineage lineage"},
    {HeadingType::kTotal,
     "total totals grandtotal sum sums rowsum rowsums colsum colsums rowtotal columntotal summe gesamt"},
    {HeadingType::kStatistic, "mean average avg median stdev stddev"},
}};

/// Returns the lower-case letters and digits of `heading` that precede a unit in parentheses or brackets, or
/// after " /".
std::string normalize_heading(std::string_view heading) {
  std::string normalized =
      to_lower_case(heading.substr(0, std::min(heading.find_first_of("([", 1), heading.find(" /", 2))));
  std::erase_if(normalized,
                [](unsigned char character) { return character < 128 && std::isalnum(character) == 0; });
  return normalized;
}

HeadingType find_heading_type(std::string_view normalized_heading) {
  static const auto type_by_heading = [] {
    std::unordered_map<std::string_view, HeadingType> types;
    for (const auto& [type, headings] : kHeadingsByType) {
      for (const auto heading : std::views::split(headings, ' ')) types.emplace(heading, type);
    }
    return types;
  }();
  const auto entry = type_by_heading.find(normalized_heading);
  return entry == type_by_heading.end() ? HeadingType::kUnknown : entry->second;
}

/// Returns whether "id" is a separate last word of `heading`, as in movieId or site_id but not in lipid.
bool has_identifier_suffix(std::string_view heading) {
  if (heading.size() < 3 || to_lower_case(heading.substr(heading.size() - 2)) != "id") return false;
  const auto preceding_character = static_cast<unsigned char>(heading[heading.size() - 3]);
  return std::ispunct(preceding_character) != 0 || preceding_character == ' ' ||
         (std::islower(preceding_character) != 0 && heading[heading.size() - 2] == 'I');
}

std::size_t count_matching_names(std::span<const std::string> names, const std::regex& pattern) {
  return std::ranges::count_if(names, [&](const std::string& name) {
    return std::regex_match(name.substr(0, kMaxMatchedNameLength), pattern);
  });
}

bool do_most_names_match(std::span<const std::string> names, const std::regex& pattern) {
  return 3 * count_matching_names(names, pattern) > 2 * names.size();
}

}  // namespace

HeadingType classify_heading(std::string_view heading) {
  const std::string normalized = normalize_heading(heading);
  if (const HeadingType type = find_heading_type(normalized); type != HeadingType::kUnknown) return type;
  if (normalized == "targetid" || normalized == "proteinid" || normalized == "proteinids")
    return HeadingType::kFeatureKey;
  for (const std::string_view unit : {"nm", "um", "cm1", "1cm", "ppm", "deg"}) {
    if (normalized.ends_with(unit) &&
        find_heading_type(std::string_view(normalized).substr(0, normalized.size() - unit.size())) ==
            HeadingType::kSpectralAxis)
      return HeadingType::kSpectralAxis;
  }
  for (const std::string_view suffix : {"id", "code", "number", "no", "name"}) {
    if (!normalized.ends_with(suffix)) continue;
    const HeadingType stem_type =
        find_heading_type(std::string_view(normalized).substr(0, normalized.size() - suffix.size()));
    if (stem_type == HeadingType::kFeatureKey && suffix == "id") return stem_type;
    // "Cell number" and "cell no" are usually counts.
    if (stem_type == HeadingType::kGroup || (stem_type == HeadingType::kIdentifier && suffix == "id"))
      return HeadingType::kIdentifier;
    if (stem_type == HeadingType::kIdentifier) return HeadingType::kCounter;
  }
  return has_identifier_suffix(heading) ? HeadingType::kIdentifier : HeadingType::kUnknown;
}

bool is_key_heading(std::string_view heading) {
  using enum HeadingType;
  return std::ranges::contains(std::array{kIdentifier, kFeatureKey, kSpectralAxis, kDate},
                               classify_heading(heading));
}

std::optional<double> parse_axis_heading(std::string_view heading) {
  static const std::regex pattern(
      R"((?:X|(?:nm|NIR|nir|spc|wl|WL|wn|[Ww]avelength)[._ ]?)?(-?[\d.,]+?)[._ ]?(?:nm|cm-1)?)");
  if (const std::optional<double> position = parse_sampled_number(std::string(heading))) return position;
  // Most headings fail this test, which is much faster than the match.
  if (heading.size() > kMaxMatchedNameLength || heading.find_first_of("XnNswW0123456789") != 0) return {};
  std::match_results<std::string_view::const_iterator> match;
  if (!std::regex_match(heading.begin(), heading.end(), match, pattern)) return {};
  return parse_sampled_number(match[1]);
}

std::string identify_feature_names(std::span<const std::string> names) {
  static const std::array<std::pair<const char*, std::regex>, 6> patterns{{
      {"genes",
       std::regex(R"((ENS[A-Z]*[GTP]\d{6}|[NX][MR]_\d{4}|FBgn\d|WBGene\d|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[CW])"
                  R"(|[a-z]{3}-(miR|mir|let)-|ERCC-\d|[?A-Z][-\w]*\|\d+$|(GENE|[Gg]ene)[-_ ]?\d+$).*)")},
      {"probes", std::regex(R"(.+_(at|st)|ILMN_\d+|A_\d\d_P\d+|cg\d{8}|[Pp]robe[-_ ]?\d+)")},
      {"OTUs", std::regex(R"((z?otu|asv|denovo)[-_ .]?\d+|(sk|[kd]|D_0)__.*)", std::regex::icase)},
      {kMutationTypes,
       std::regex(R"(([A-Z]:)?[ACGT]*\[[ACGT]+>[ACGT]+\][ACGT]*|[ACGT]+>[ACGT]+([ :_.][ACGT]{3})?)"
                  R"(|\d:(Del|Ins):[CTRM]:\d|(DEL|INS)[_.](C|T|MH|repeats)[_.].+)")},
      {"genomic intervals", std::regex(R"(chr\w+[-:_]\d+[-_]\d+)")},
      {"wavelengths", std::regex(R"(\d+([.,]\d+)? ?(nm|cm-1))")},
  }};
  for (const auto& [description, pattern] : patterns) {
    if (do_most_names_match(names, pattern)) return description;
  }
  // Gene symbols have no common syntax. These are the families and the genes with which annotations begin.
  static const std::regex gene_symbol_pattern(
      R"(A1BG|A1CF|A2M|A2ML1|A4GALT|AAAS|AACS|TSPAN6|TNMD|DPM1|SCYL3|DDX11L1|WASH7P|OR4F5|SAMD11|NOC2L|ISG15)"
      R"(|XKR4|SOX17|MRPL15|LYPLA1|GNAI3|CDC45|ACTB|GAPDH|TP53|EGFR|BRCA[12]|MYC|KRAS|PTEN|CD3[DE]|MS4A1)"
      R"(|(ZNF|ZFP|KRT|TMEM|CCDC|CXCL|S100A|MT-ND|MT-CO)\d+|(SLC|COL|CYP)\d+[A-Z]\d+|RP[LS]\d\d?A?)"
      R"(|LINC\d{5}|LOC\d{6,}|C\d\d?orf\d+|\d{7}[A-Z]\d\dRik|RP11-.+|A[CL]\d{6}\.\d)",
      std::regex::icase);
  return count_matching_names(names, gene_symbol_pattern) >= 2 ? "genes" : "";
}

bool are_sample_names(std::span<const std::string> names) {
  static const std::regex pattern(
      R"((GSM|[SED]R[RSX])\d{4}.*|(TCGA|GTEX)[-.].+|(.*_)?[ACGT]{12,18}([-._]\d+)?|.+\.(bam|CEL|mzML|mzXML).*)");
  return do_most_names_match(names, pattern);
}

bool is_unassigned_read_counter(std::string_view name) {
  constexpr std::array<std::string_view, 9> kCounterNames{
      "__no_feature", "__ambiguous",    "__too_low_aQual", "__not_aligned", "__alignment_not_unique",
      "N_unmapped",   "N_multimapping", "N_noFeature",     "N_ambiguous"};
  return std::ranges::contains(kCounterNames, name);
}

std::string join_keys(std::span<const std::string> keys) {
  if (keys.size() == 2 && keys[0].size() == 3 && keys[1].size() == 3) {
    const bool is_substitution_first = keys[0][1] == '>';
    const std::string& substitution = keys[is_substitution_first ? 0 : 1];
    const std::string& context = keys[is_substitution_first ? 1 : 0];
    if (substitution[1] == '>' && substitution[0] == context[1])
      return std::format("{}[{}]{}", context[0], substitution, context[2]);
  }
  return keys | std::views::join_with(' ') | std::ranges::to<std::string>();
}

}  // namespace ispnmf::io
