#!/usr/bin/env bash
# Compares NMF, SVD and PCA for retrieval, by mean average precision over all documents.
#
#   jobs/retrieval.sh OUTPUT_DIRECTORY DOCUMENTS QUERIES [JUDGEMENTS]
#
# DOCUMENTS is a matrix of term counts, and QUERIES is the argument of 'ispnmf search --queries'. Each line of JUDGEMENTS
# has the zero-based indices of a query and of a relevant document. By default h5dump reads these pairs from /relevant
# in QUERIES. RANKS lists the ranks (default "25 50 100"). A rerun resumes.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=jobs/program.sh
source "$(dirname "${BASH_SOURCE[0]}")/program.sh"
if (($# < 3 || $# > 4)); then
  echo "Usage: retrieval.sh OUTPUT_DIRECTORY DOCUMENTS QUERIES [JUDGEMENTS]" >&2
  exit 2
fi
output_directory=$1 documents_path=$2 queries_path=$3 judgements_path=${4:-$1/judgements.txt}
mkdir -p "$output_directory"
if (($# == 3)); then h5dump --dataset=/relevant --noindex --output="$judgements_path" "$queries_path" >/dev/null; fi

# measure_precision MODEL RANK: prints a table cell with the mean average precision.
measure_precision() {
  local model_path=$output_directory/$1-$2.h5
  "$ISPNMF" fit "$documents_path" --config "$jobs_directory/../configs/topics.conf" --model "$1" -r "$2" -o "$model_path" --quiet
  "$ISPNMF" search "$model_path" --queries "$queries_path" --top all --json --quiet | grep -oP '\{"(query"|sample":[0-9]+)' |
    awk 'NR == FNR {
           if (NF == 2 && !(($1, $2) in relevant_pairs)) { relevant_pairs[$1, $2]; judged_query_count += !relevant_counts[$1]++ }
           next
         }
         /query/ { query_index = query_count++; hit_count = relevant_hit_count = 0; next }
         { ++hit_count; sub(/.*:/, "") }
         (query_index, $0) in relevant_pairs { precision_sum += ++relevant_hit_count / hit_count / relevant_counts[query_index] }
         END {
           if (!judged_query_count) { print "JUDGEMENTS has no line with a query index and a document index." >"/dev/stderr"; exit 2 }
           printf " %.3f |", precision_sum / judged_query_count
         }' <(echo; grep -v '[[:alpha:]]' "$judgements_path" | tr -c '0-9\n' ' ') -
}

echo $'| Rank | NMF | SVD | PCA | Structure-preserving NMF |\n|---|---|---|---|---|'
for rank in ${RANKS:-25 50 100}; do
  table_row="| $rank |"
  for model in nmf svd pca isp; do table_row+=$(measure_precision $model "$rank"); done
  echo "$table_row"
done
baseline_cell=$(measure_precision svd "$(compute_max_rank "$documents_path")")
echo "| Full: the words alone | |$baseline_cell | |"
