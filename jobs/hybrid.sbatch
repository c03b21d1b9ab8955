#!/usr/bin/env bash
# Runs one fit with MPI across nodes and OpenMP threads within each. The job requeues itself until the fit completes.
# Set --ntasks-per-node to the socket count of a node, and --cpus-per-task to the core count of a socket.
#
#   sbatch --nodes=8 --ntasks-per-node=2 --cpus-per-task=32 jobs/hybrid.sbatch INPUT -r RANK -o OUT.h5 [OPTION...]
#
#SBATCH --job-name=ispnmf-hybrid
#SBATCH --nodes=2
#SBATCH --cpus-per-task=2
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

launch "$task_count" fit "$@"
requeue_if_stopped $?
