#!/usr/bin/env bash
# Runs a scaling study on 1, 2, 4, ... processes, up to the task count of the job. Strong scaling fits INPUT. Weak
# scaling fits SAMPLES_PER_PROCESS (default 20000) generated images per process with sampled pairs, whose cost is
# linear in the sample count. Completed measurements persist in DIRECTORY across a requeue.
#
#   sbatch --ntasks=64 jobs/scaling.sbatch DIRECTORY INPUT -r RANK [OPTION...]
#
#SBATCH --job-name=ispnmf-scaling
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

# Slurm runs a copy of this script. The job's Command field has the path as submitted, and the arguments.
script_path=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | grep -oP -m 1 'Command=\K.*')
script_path=$(cd "$SLURM_SUBMIT_DIR" && realpath -m -- "${script_path%" $*"}")
program_path=$(realpath -m -- "$(command -v "${ISPNMF:-ispnmf}")" 2>/dev/null)
for jobs_directory in "${ISPNMF_JOBS:-}" "${script_path%/*}" "${program_path%/*/*}"/{,share/ispnmf/}jobs "$SLURM_SUBMIT_DIR/jobs"; do
  if grep -qs requeue_if_stopped "$jobs_directory/common.sh"; then break; fi
done
# shellcheck source=jobs/common.sh
source "$jobs_directory/common.sh" || { echo "Set ISPNMF_JOBS to the directory of common.sh." >&2 && exit 2; }

if (($# < 2)); then
  echo "Usage: sbatch --ntasks=N scaling.sbatch DIRECTORY INPUT -r RANK [OPTION...]" >&2
  exit 2
fi
output_directory=$1/job-$SLURM_JOB_ID
input_path=$2
shift 2
generated_path=$output_directory/data.h5
fit_options=(--max-iter 30 --tol 0 "$@" --overwrite --quiet --json -o "$output_directory/fit.h5")
mkdir -p "$output_directory" || exit 2

process_counts=()
for ((process_count = 1; process_count < task_count; process_count *= 2)); do process_counts+=("$process_count"); done
process_counts+=("$task_count")

# measure_fit STUDY PROCESS_COUNT ARGUMENT...: saves the JSON summary of a fit. Deletes any checkpoint first, because a
# resumed fit would time only its remaining iterations.
measure_fit() {
  local summary_path=$output_directory/$1-$2.json process_count=$2
  shift 2
  rm -f "$output_directory"/fit.h5*
  launch "$process_count" fit "$@" >"$summary_path.partial"
  requeue_if_stopped $?
  mv "$summary_path.partial" "$summary_path"
}

for process_count in "${process_counts[@]}"; do
  strong_summary_path=$output_directory/strong-$process_count.json
  [[ -e $strong_summary_path ]] || measure_fit strong "$process_count" "$input_path" "${fit_options[@]}"
  [[ -e $output_directory/weak-$process_count.json ]] && continue
  launch "$process_count" generate --samples $((process_count * ${SAMPLES_PER_PROCESS:-20000})) --overwrite --quiet -o "$generated_path"
  requeue_if_stopped $?
  pair_options=(--pairs sampled)
  if ! grep -q '"pairs"' "$strong_summary_path"; then pair_options=(); fi  # the model has no structure term
  measure_fit weak "$process_count" "$generated_path" "${pair_options[@]}" "${fit_options[@]}" --dataset X --labels labels
done
rm -f "$output_directory"/fit.h5* "$generated_path"

for study in strong weak; do
  printf '\n%s scaling\n%9s %10s %9s %13s %8s %11s\n' "${study^}" processes samples "total s" "iterations s" speed-up efficiency
  for process_count in "${process_counts[@]}"; do
    summary_path=$output_directory/$study-$process_count.json
    echo "$process_count" "$(grep -oP '"samples":\K[0-9]+' "$summary_path")" "$(grep -oP '"total":\K[0-9.e-]+' "$summary_path")" \
      "$(grep -oP '"times":{[^}]*"iterations":\K[0-9.e-]+' "$summary_path")"
  done | awk 'NR == 1 { serial_seconds_per_sample = $4 / $2 }
              { speedup = serial_seconds_per_sample * $2 / $4
                printf "%9d %10d %9.2f %13.3f %8.2f %10.0f%%\n", $1, $2, $3, $4, speedup, 100 * speedup / $1 }'
done
