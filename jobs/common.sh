# shellcheck shell=bash
# Functions and signal handlers that the Slurm scripts source.
#
#   ISPNMF            the executable (default: that of the checkout's build, of the installation, or on PATH)
#   ISPNMF_LAUNCHER   srun (default) or mpirun
#   ISPNMF_MPI        srun's MPI plug-in (default pmix)

# shellcheck source=jobs/program.sh
source "$(dirname "${BASH_SOURCE[0]}")/program.sh"

readonly resumable_exit_code=75
# The scripts have no #SBATCH --ntasks, which would override the user's --ntasks-per-node.
# shellcheck disable=SC2034  # the scripts read it
readonly task_count=${SLURM_NTASKS:-$((${SLURM_JOB_NUM_NODES:-1} * ${SLURM_NTASKS_PER_NODE:-1}))}
received_usr1=0
received_term=0
launcher_pid=

# Slurm signals only this script (--signal=B:...), because under mpirun its signal does not reach the first node.
forward_stop_signal() {
  if [[ -n $launcher_pid ]]; then kill -USR1 "$launcher_pid" 2>/dev/null; fi
}
trap 'received_usr1=1; forward_stop_signal' USR1
trap 'received_term=1; forward_stop_signal' TERM

# Copies standard input to standard error, without the banner that Open MPI 5 prints for the resumable exit code and
# has no option to suppress.
filter_exit_banner() {
  local line banner=
  trap '' USR1 TERM
  while IFS= read -r line || [[ -n $line ]]; do
    if [[ $line != -----* && -z $banner ]]; then
      printf '%s\n' "$line"
    elif [[ $line != -----* || -z $banner ]]; then
      banner+=$line$'\n'
    else
      [[ $banner =~ Exit\ code:\ +$resumable_exit_code ]] || printf '%s\n' "$banner$line"
      banner=
    fi
  done >&2
  printf %s "$banner" >&2
}

# launch PROCESS_COUNT ARGUMENT...: runs ispnmf in this allocation and returns its exit code.
launch() {
  local process_count=$1 thread_count=${SLURM_CPUS_PER_TASK:-1} launcher exit_code error_descriptor filter_pid
  shift
  case ${ISPNMF_LAUNCHER:-srun} in
    srun)
      # srun does not inherit --cpus-per-task.
      launcher=(srun --mpi="${ISPNMF_MPI:-pmix}" --ntasks="$process_count" --cpus-per-task="$thread_count")
      if ((process_count < SLURM_JOB_NUM_NODES)); then launcher+=(--nodes="$process_count"); fi
      ;;
    mpirun)
      # Open MPI and MPICH share these options. By default Open MPI binds all threads of a process to one core.
      launcher=(env OMPI_MCA_orte_execute_quiet=1 mpirun -np "$process_count")
      if ((thread_count > 1)); then launcher+=(--bind-to none); fi
      ;;
    *)
      echo "ISPNMF_LAUNCHER must be srun or mpirun, got $ISPNMF_LAUNCHER." >&2
      return 2
      ;;
  esac
  exec {error_descriptor}> >(filter_exit_banner)
  filter_pid=$!
  OMP_NUM_THREADS=$thread_count "${launcher[@]}" "$ISPNMF" "$@" </dev/null 2>&"$error_descriptor" {error_descriptor}>&- &
  launcher_pid=$!
  exec {error_descriptor}>&-
  # A trapped signal interrupts wait, so it is retried. Bash retains the exit code of a terminated child process.
  while kill -0 "$launcher_pid" 2>/dev/null; do wait "$launcher_pid"; done
  wait "$launcher_pid"
  exit_code=$?
  launcher_pid=
  wait "$filter_pid"
  return $exit_code
}

# requeue_if_stopped EXIT_CODE: returns if EXIT_CODE is 0. Otherwise requeues the job if it is resumable, and exits.
requeue_if_stopped() {
  local exit_code=$1 job_id=$SLURM_JOB_ID
  ((exit_code != 0)) || return 0
  # USR1 can terminate a launcher during start-up, before ispnmf has installed its signal handlers.
  ((exit_code == resumable_exit_code || (received_usr1 && exit_code > 128))) || exit "$exit_code"
  if [[ -n ${SLURM_ARRAY_JOB_ID:-} ]]; then job_id=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; fi

  # scancel, the time limit and pre-emption all send TERM, so query Slurm for the reason.
  local job_state reason restart_count=${SLURM_RESTART_COUNT:-0} max_requeues=${ISPNMF_MAX_REQUEUES:-1000}
  job_state=$(scontrol --oneliner show job "$job_id" | grep -o 'JobState=[A-Z_]*' | head -n 1)
  if [[ $job_state != JobState=RUNNING ]] || ((received_term)); then
    reason=$(squeue --noheader --states=all --jobs="$job_id" --Format=Reason)
    if [[ $reason != TimeLimit* ]]; then
      echo "Job $job_id was cancelled or pre-empted, so it does not requeue itself. Resubmit the same command to resume."
      exit "$exit_code"
    fi
  fi
  if ((restart_count >= max_requeues)); then
    echo "Job $job_id is not requeued: its restart count is $restart_count, and ISPNMF_MAX_REQUEUES is $max_requeues." \
      "Resubmit the same command to resume." >&2
    exit "$exit_code"
  fi
  echo "Requeueing job $job_id to resume from its checkpoint."
  scontrol requeue "$job_id"
  exit "$exit_code"
}
