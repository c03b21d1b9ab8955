#!/usr/bin/env bash
# Runs every Slurm script of jobs/ on a temporary Slurm cluster. Exits with 77 if the cluster cannot start.
#
#   tests/slurm/jobs_test.sh PROGRAM
set -uo pipefail
script_directory=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$PATH:/usr/sbin

skip_test() {
  echo "Skipped the Slurm tests: $1"
  exit 77
}

if [[ -z ${ISPNMF_IN_NAMESPACE:-} ]]; then
  for tool in slurmctld slurmd sbatch munged ip h5diff script; do
    command -v $tool >/dev/null || skip_test "they require slurm-wlm, munge, iproute2, bsdutils and hdf5-tools, and $tool is missing."
  done
  { ((EUID == 0)) && unshare --net --mount --uts true; } || skip_test "they require root and private namespaces."
  ISPNMF_IN_NAMESPACE=1 exec unshare --net --mount "$0" "$@"
fi

# shellcheck source=tests/slurm/cluster.sh
source "$script_directory/cluster.sh"
unset "${!SLURM_@}"
temporary_directory=$(mktemp -d)
trap 'stop_cluster; rm -rf "$temporary_directory"' EXIT
start_cluster "$temporary_directory" || skip_test "the cluster did not start."

# The paths of the checkout and of the data contain spaces, to test the scripts' quoting.
jobs_directory="$temporary_directory/test checkout/jobs"
mkdir -p "$temporary_directory/test checkout/build" "$temporary_directory/test data"
cp -r "$script_directory/../../jobs" "$jobs_directory"
program="$temporary_directory/test checkout/build/ispnmf"
cp "$1" "$program"
cd "$temporary_directory/test data" || exit 1
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_WAIT_POLICY=passive
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none  # the configured CPU counts exceed the host's
"$program" generate --quiet --samples 1000 --features 100 -o "test input.h5"
fit_arguments=("test input.h5" -r 8 --clusters 10 --tol 0)

passed_count=0
failed_count=0
expect_success() {
  local description=$1
  shift
  if "$@"; then
    echo "ok: $description"
    ((++passed_count))
  else
    echo "FAILED: $description"
    tail -n 15 slurm-*.out
    ((++failed_count))
  fi
}
submit_job() { sbatch --parsable "$@"; }
has_job_field() { scontrol show job "$1" | grep -q "$2"; }
wait_for_final_state() { wait_until 200 has_job_field "$1" 'JobState=\(COMPLETED\|FAILED\|CANCELLED\)' && has_job_field "$1" "JobState=$2"; }
has_log_line() { grep -qs "$2" "slurm-$1.out"; }
compare_results() { for dataset in W H embedding clusters history/objective; do h5diff -q "$1" "$2" "$dataset" || return 1; done; }

job_id=$(submit_job "$jobs_directory/hybrid.sbatch" "${fit_arguments[@]}" --max-iter 20 -o hybrid.h5)
expect_success "a hybrid job completes" wait_for_final_state "$job_id" COMPLETED
expect_success "the hybrid job runs 2 processes with 2 threads each" has_log_line "$job_id" "2 processes x 2 threads"

short_fit_arguments=("${fit_arguments[@]}" --model nmf --max-iter 3)
job_id=$(submit_job --nodes=2 --ntasks-per-node=3 "$jobs_directory/fit.sbatch" "${short_fit_arguments[@]}" -o per-node.h5)
relative_job_id=$(cd "$jobs_directory/.." && submit_job --chdir="$OLDPWD" jobs/fit.sbatch "${short_fit_arguments[@]}" -o chdir.h5)
cp "$jobs_directory/fit.sbatch" "$jobs_directory/renamed.sh"
renamed_job_id=$(submit_job "$jobs_directory/renamed.sh" "${short_fit_arguments[@]}" -o renamed.h5)
cp "$jobs_directory/fit.sbatch" copied.sh
copied_job_id=$(ISPNMF=$program submit_job copied.sh "${short_fit_arguments[@]}" -o copied.h5)
expect_success "a job with --ntasks-per-node completes" wait_for_final_state "$job_id" COMPLETED
expect_success "2 nodes with 3 tasks each run 6 processes" has_log_line "$job_id" "6 processes"
expect_success "a relative script path works with --chdir" wait_for_final_state "$relative_job_id" COMPLETED
expect_success "a renamed script works" wait_for_final_state "$renamed_job_id" COMPLETED
expect_success "a script in another directory works" wait_for_final_state "$copied_job_id" COMPLETED

# run_in_interactive_shell SRUN_OPTIONS: succeeds if a shell under srun --pty can run the program twice.
run_in_interactive_shell() {
  # shellcheck disable=SC2016  # the inner shell expands the variables
  echo 'test "$SLURM_PROCID" != 0 || { "$ISPNMF" --version && "$ISPNMF" --version && echo both ran; }' >interactive.sh
  grep -q "both ran" <(ISPNMF=$program timeout 60 script --quiet --command "srun $1 --pty bash interactive.sh" /dev/null </dev/null)
}
for srun_options in --ntasks=1 "--ntasks=1 --mpi=pmix" --ntasks=3; do
  expect_success "commands run serially inside srun $srun_options --pty bash" run_in_interactive_shell "$srun_options"
done

job_id=$(submit_job --array=0-1 "$jobs_directory/sweep.sbatch" lambda 1,4 "sweep results" "${fit_arguments[@]}" --max-iter 20)
seed_job_id=$(submit_job --array=7 --ntasks=1 "$jobs_directory/sweep.sbatch" seed index "sweep results" "${fit_arguments[@]}" --max-iter 20)
expect_success "task 0 of an array over option values completes" wait_for_final_state "${job_id}_0" COMPLETED
expect_success "task 1 of an array over option values completes" wait_for_final_state "${job_id}_1" COMPLETED
expect_success "a job array over seeds completes" wait_for_final_state "${seed_job_id}_7" COMPLETED
for result in lambda-1 lambda-4 seed-7; do
  expect_success "an array task writes $result" grep -q "${result/-/ = }" <("$program" info "sweep results/$result.h5")
done

job_id=$(submit_job --ntasks=3 "$jobs_directory/rank.sbatch" "${fit_arguments[0]}" --ranks 2:4 --restarts 2 --max-iter 20 -o ranks.h5)
expect_success "a rank sweep completes" wait_for_final_state "$job_id" COMPLETED
expect_success "the rank sweep logs a recommended rank" has_log_line "$job_id" "^Recommended rank"

job_id=$(SAMPLES_PER_PROCESS=300 submit_job --nodes=2 --ntasks=3 "$jobs_directory/scaling.sbatch" "scaling results" "${fit_arguments[@]}" --max-iter 6)
expect_success "a scaling study completes" wait_for_final_state "$job_id" COMPLETED
expect_success "the scaling study prints the strong scaling table" has_log_line "$job_id" '^ *3  *1000 .*%$'
expect_success "the scaling study prints the weak scaling table" has_log_line "$job_id" '^ *3  *900 .*%$'

job_id=$(submit_job "$jobs_directory/fit.sbatch" absent.h5 -r 2 -o absent-fit.h5)
expect_success "a missing input fails the job" wait_for_final_state "$job_id" FAILED
expect_success "the failed job has exit code 2 and is not requeued" has_job_field "$job_id" "Restarts=0 .*ExitCode=2:"

for launcher in srun mpirun; do
  export ISPNMF_LAUNCHER=$launcher
  job_id=$(submit_job --nodes=2 "$jobs_directory/fit.sbatch" "${fit_arguments[@]}" --max-iter 99999999 --checkpoint-every 0.2 -o "unbounded $launcher.h5")
  wait_until 60 test -e "unbounded $launcher.h5.ckpt"
  scancel --batch --signal=USR1 "$job_id"
  expect_success "$launcher: USR1 stops the job with a checkpoint" wait_until 30 has_log_line "$job_id" "stopped by a signal"
  expect_success "$launcher: the requeued job resumes" wait_until 90 has_log_line "$job_id" "Resuming from"
  scancel "$job_id"
  expect_success "$launcher: scancel cancels the job" wait_for_final_state "$job_id" CANCELLED
  sleep 1
  expect_success "$launcher: the cancelled job is not requeued" has_job_field "$job_id" "Restarts=1 "
done

# These jobs exceed Slurm's minimum time limit of one minute on any hardware: max-iter is unbounded until the job is
# requeued, and is then set to the current iteration plus 200. A checkpoint per iteration keeps that count low.
declare -A timeout_job_ids
submit_timeout_job() {
  local case_name=$1 launcher=$2 signal_option=$3
  shift 3
  echo "max-iter = 99999999" >"$case_name.conf"
  timeout_job_ids[$case_name]=$(ISPNMF_LAUNCHER=$launcher submit_job --nodes=2 --time=1 --signal="$signal_option" "$jobs_directory/fit.sbatch" \
    "${fit_arguments[@]}" --config "$case_name.conf" --checkpoint-every 0 -o "$case_name.h5" "$@")
}
ignored_signal=B:CONT@1
submit_timeout_job "srun, time-limit option" srun $ignored_signal
submit_timeout_job "mpirun, time-limit option" mpirun $ignored_signal
submit_timeout_job "srun, USR1 signal" srun B:USR1@30 --time-limit 0
submit_timeout_job "mpirun, USR1 signal" mpirun B:USR1@30 --time-limit 0
submit_timeout_job "srun, TERM at the Slurm time limit" srun $ignored_signal --time-limit 0

# Sets max-iter for each job that has been requeued. Succeeds once every job has it.
set_iteration_limits() {
  local case_name iteration_count has_pending_job=0
  for case_name in "${!timeout_job_ids[@]}"; do
    grep -q 99999999 "$case_name.conf" || continue
    has_pending_job=1
    has_log_line "${timeout_job_ids[$case_name]}" "^Requeueing" || continue
    iteration_count=$("$program" info --json --quiet "$case_name.h5.ckpt" | grep -oP '"iterations":\K[0-9]+')
    echo "max-iter = $((iteration_count + 200))" >"$case_name.conf"
  done
  ((!has_pending_job))
}
expect_success "every job that reaches its time limit requeues itself" wait_until 150 set_iteration_limits
for case_name in "${!timeout_job_ids[@]}"; do
  grep -q 99999999 "$case_name.conf" && continue
  job_id=${timeout_job_ids[$case_name]}
  expect_success "$case_name: the job completes" wait_for_final_state "$job_id" COMPLETED
  expect_success "$case_name: the job resumes from its checkpoint" has_log_line "$job_id" "^Resuming from"
  reference_job_id=$(submit_job --nodes=2 "$jobs_directory/fit.sbatch" "${fit_arguments[@]}" --config "$case_name.conf" -o "$case_name, reference.h5")
  wait_for_final_state "$reference_job_id" COMPLETED
  expect_success "$case_name: the result equals that of an uninterrupted run" compare_results "$case_name.h5" "$case_name, reference.h5"
done
expect_success "--time-limit defaults to the Slurm job's end time" has_log_line "${timeout_job_ids["mpirun, time-limit option"]}" "stopped for the time limit"

echo "$passed_count passed, $failed_count failed"
((failed_count == 0))
