# shellcheck shell=bash
# Stubs of srun and sbatch for the documentation's examples. They run the job synchronously, because later commands may
# read its result. Slurm options must have the form --name=value. tests/slurm tests against a real Slurm.

srun() {
  while [[ $1 == -* ]]; do shift; done
  "$@"
}

sbatch() {
  while [[ $1 == -* ]]; do shift; done
  case $1 in
    jobs/fit.sbatch | jobs/hybrid.sbatch) ispnmf fit "${@:2}" ;;
    *) test -f "$1" ;;
  esac
}
