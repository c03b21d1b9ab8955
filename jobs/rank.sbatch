#!/usr/bin/env bash
# Runs rank selection. The job requeues itself until it completes. On a small input the tasks run separate fits concurrently.
#
#   sbatch [SLURM OPTIONS] jobs/rank.sbatch INPUT --ranks FIRST:LAST -o OUT.h5 [OPTION...]
#
#SBATCH --job-name=ispnmf-rank
#SBATCH --ntasks=2
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

# Slurm runs a copy of this script. The Command field of the job has the path of the original.
script_path=$(scontrol show job "${SLURM_JOB_ID:?submit this script with sbatch}" | grep -oP -m 1 'Command=\K.*?\.sbatch')
# shellcheck source=jobs/common.sh
source "${ISPNMF_JOBS:-${script_path%/*}}/common.sh" || exit 2

launch "$SLURM_NTASKS" rank "$@"
requeue_if_stopped $?
