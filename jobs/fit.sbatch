#!/usr/bin/env bash
# Runs one fit. The job requeues itself until the fit completes, but not after scancel.
#
#   sbatch [SLURM OPTIONS] jobs/fit.sbatch INPUT -r RANK -o OUT.h5 [OPTION...]
#
#SBATCH --job-name=ispnmf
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

launch "$SLURM_NTASKS" fit "$@"
requeue_if_stopped $?
