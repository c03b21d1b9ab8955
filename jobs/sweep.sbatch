#!/usr/bin/env bash
# Runs a job array with one fit per value of an option. Task i uses the value at zero-based index i, writes
# DIRECTORY/OPTION-VALUE.h5 and requeues itself until the fit completes.
#
#   sbatch --array=0-2 jobs/sweep.sbatch lambda 1,2,4 DIRECTORY INPUT -r RANK [OPTION...]
#   sbatch --array=0-9 jobs/sweep.sbatch seed index DIRECTORY INPUT -r RANK [OPTION...]     the value is the task index
#
#SBATCH --job-name=ispnmf-sweep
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

if (($# < 4)) || [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
  echo "Usage: sbatch --array=0-N sweep.sbatch OPTION VALUE,VALUE,...|index DIRECTORY INPUT [OPTION...]" >&2
  exit 2
fi
option_name=${1#--}
IFS=, read -r -a values <<<"$2"
if [[ $2 == index ]]; then values[SLURM_ARRAY_TASK_ID]=$SLURM_ARRAY_TASK_ID; fi
output_directory=$3
shift 3
value=${values[SLURM_ARRAY_TASK_ID]:-}
if [[ -z $value ]]; then
  echo "Task $SLURM_ARRAY_TASK_ID has no value: use --array=0-$((${#values[@]} - 1))." >&2
  exit 2
fi

mkdir -p "$output_directory" || exit 2
launch "$task_count" fit "$@" "--$option_name" "$value" -o "$output_directory/$option_name-${value//\//_}.h5"
requeue_if_stopped $?
