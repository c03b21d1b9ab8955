#!/usr/bin/env bash
# Installs missing dependencies, builds ispnmf, runs a fit under mpirun and writes its HTML report.
#
#   jobs/quickstart.sh                        fits generated images
#   jobs/quickstart.sh INPUT [OPTION...]      fits INPUT; each OPTION is passed to 'ispnmf fit' and overrides the defaults
#
# The result is build/quickstart/fit.h5, and the report is build/quickstart/report.html.
# PROCESSES sets the process count (default 2).
set -euo pipefail
source_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
"$source_directory/jobs/build.sh"

program=$source_directory/build/ispnmf
output_directory=$source_directory/build/quickstart
mkdir -p "$output_directory"
# Open MPI 4 and 5 read these variables, and MPICH, which would reject the equivalent options, ignores them.
export OMPI_MCA_orte_execute_quiet=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
launcher=(mpirun -np "${PROCESSES:-2}")

if (($# == 0)); then
  set -- "$output_directory/images.h5"
  "${launcher[@]}" "$program" generate --samples 3000 --overwrite -o "$1"
fi

# By default the cluster count is the input's class count, and the rank is min(20, sample count, feature count).
metadata=$("$program" info "$1" --json --quiet 2>/dev/null) || metadata=
# get_metadata_count KEY DEFAULT
get_metadata_count() { [[ $metadata =~ \"$1\":([0-9]+) ]] && echo "${BASH_REMATCH[1]}" || echo "$2"; }
compute_minimum() { printf '%s\n' "$@" | sort -n | head -n 1; }
sample_count=$(get_metadata_count samples 20)
class_count=$(get_metadata_count classes 0)
fit_options=(-r "$(compute_minimum 20 "$sample_count" "$(get_metadata_count features 20)")")
if ((class_count > 0)); then
  fit_options+=(--clusters "$class_count" --labels labels)
else
  fit_options+=(--clusters "$(compute_minimum 10 "$sample_count")")
fi
result_path=$output_directory/fit.h5
"${launcher[@]}" "$program" fit "${fit_options[@]}" --overwrite -o "$result_path" "$@"

# -o or --output in the arguments overrides result_path.
while (($# > 0)); do
  case $1 in
    -o | --output) result_path=$2 ;;
    --output=*) result_path=${1#*=} ;;
    -o?*) result_path=${1#-o} ;;
  esac
  shift
done
"$program" report "$result_path" --overwrite -o "$output_directory/report.html"
