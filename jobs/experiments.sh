#!/usr/bin/env bash
# Runs the experiments of Sun's thesis on labelled face databases in their distributed form: .mat files with `fea` and
# `gnd`, directories with one subdirectory of images per person, or any other input format.
#
#   jobs/experiments.sh OUTPUT_DIRECTORY DATABASE...
#
# Prints two tables, and writes two reports per database: models.html has the basis images and reconstructions, and
# solvers.html the convergence. The rank and the cluster count equal the class count. A rerun resumes.
#
#   SEEDS         the number of seeds that the clustering scores are averaged over (default 3)
#   ITERATIONS    the iteration count of the solver comparison (default 300)
#   IMAGE_SHAPE   HEIGHTxWIDTH, for inputs without an image shape (default: square)
set -euo pipefail
# shellcheck source=jobs/program.sh
source "$(dirname "${BASH_SOURCE[0]}")/program.sh"
config_directory=$jobs_directory/../configs
if (($# < 2)); then
  echo "Usage: experiments.sh OUTPUT_DIRECTORY DATABASE..." >&2
  exit 2
fi
output_directory=$1
shift

# run_fit NAME OPTION...: fits $database into $result_directory/NAME.h5, and prints the JSON summary.
run_fit() {
  "$ISPNMF" fit "$database" -r "$class_count" --labels labels -o "$result_directory/$1.h5" --json --quiet "${@:2}"
}

# measure_clustering NAME OPTION...: prints a table cell with the mean accuracy and NMI over the seeds.
measure_clustering() {
  local seed summary scores=
  for ((seed = 0; seed < ${SEEDS:-3}; ++seed)); do
    summary=$(run_fit "$1-$seed" --clusters "$class_count" --seed "$seed" "${@:2}")
    scores+="$(read_json_number accuracy <<<"$summary") $(read_json_number nmi <<<"$summary")"$'\n'
  done
  awk 'NF { accuracy_sum += $1; nmi_sum += $2; ++seed_count }
       END { printf " %.1f / %.1f |", 100 * accuracy_sum / seed_count, 100 * nmi_sum / seed_count }' <<<"$scores"
}

# measure_objective SOLVER: prints a table cell with the objective at the iteration limit.
measure_objective() {
  run_fit "$1" --config "$config_directory/thesis.conf" --solver "$1" --tol 0 --max-iter "${ITERATIONS:-300}" |
    read_json_number objective | awk '{ printf " %.3f |", $1 }'
}

shopt -s inherit_errexit
clustering_table=$'| Accuracy / NMI, % | k-means | NMF | Graph NMF | isp, optimal step | isp, default solver |\n|---|---|---|---|---|---|'
objective_table="| Objective after ${ITERATIONS:-300} iterations | Fixed step | Multiplicative | Optimal step | Default solver |"$'\n|---|---|---|---|---|'
for database in "$@"; do
  database_name=$(basename "$database")
  result_directory=$output_directory/$database_name
  metadata=$("$ISPNMF" info "$database" --labels labels --json --quiet)
  class_count=$(read_json_number classes <<<"$metadata")
  mkdir -p "$result_directory"
  echo "$database_name has $class_count classes; writing its reports to $result_directory" >&2

  # A full-rank SVD is an orthogonal transformation of the samples, so this equals k-means on the pixels.
  clustering_table+=$'\n'"| $database_name |"
  clustering_table+=$(measure_clustering kmeans --model svd --normalize l2 -r "$(compute_max_rank "$database")" --max-iter 1)
  clustering_table+=$(measure_clustering nmf --config "$config_directory/unit-samples.conf")
  clustering_table+=$(measure_clustering graph --config "$config_directory/graph.conf")
  clustering_table+=$(measure_clustering thesis --config "$config_directory/thesis.conf")
  clustering_table+=$(measure_clustering isp)
  objective_table+=$'\n'"| $database_name |"
  for solver in gd mu fgd hals; do objective_table+=$(measure_objective $solver); done

  image_shape=${IMAGE_SHAPE:-$(read_json_number features <<<"$metadata" |
    awk '{ width = int(sqrt($1)) } width * width == $1 { print width "x" width }')}
  report_options=(--overwrite --quiet)
  if [[ $metadata == *'"image_shape":[]'* && -n $image_shape ]]; then report_options+=(--image-shape "$image_shape"); fi
  "$ISPNMF" report "$result_directory"/{isp,thesis,nmf,graph}-0.h5 -o "$result_directory/models.html" "${report_options[@]}"
  "$ISPNMF" report "$result_directory"/{fgd,mu,gd,hals}.h5 -o "$result_directory/solvers.html" "${report_options[@]}"
done
printf '%s\n\n%s\n' "$clustering_table" "$objective_table"
