# shellcheck shell=bash
# A temporary two-node Slurm cluster on the loopback interface. Source this file as root in a private network namespace.

daemon_pids=()

# start_cluster STATE_DIRECTORY
start_cluster() {
  local state_directory=$1 node
  ip link set lo up
  ip address add 127.0.0.2/8 dev lo  # Slurm's name resolution requires an address other than 127.0.0.1
  mkdir -p "$state_directory"/{state,spool-node1,spool-node2,tmp-node1,tmp-node2}
  printf '127.0.0.1 localhost node1 node2 %s\n' "$(hostname)" >"$state_directory/hosts"
  mount --bind "$state_directory/hosts" /etc/hosts

  (umask 077 && head -c 1024 /dev/urandom >"$state_directory/munge.key")
  munged --foreground --force --key-file="$state_directory/munge.key" --socket="$state_directory/munge.socket" \
    --pid-file="$state_directory/munge.pid" --seed-file="$state_directory/munge.seed" 2>"$state_directory/munge.log" &
  daemon_pids+=($!)

  export SLURM_CONF=$state_directory/slurm.conf OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
  cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state_directory/munge.socket,cred_expire=10
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$state_directory/state
SlurmctldPidFile=$state_directory/slurmctld.pid
SlurmctldLogFile=$state_directory/slurmctld.log
SlurmdSpoolDir=$state_directory/spool-%n
TmpFS=$state_directory/tmp-%n
SlurmdPidFile=$state_directory/%n.pid
SlurmdLogFile=$state_directory/%n.log
NodeName=node1 NodeAddr=127.0.0.1 Port=17001 CPUs=16
NodeName=node2 NodeAddr=127.0.0.1 Port=17002 CPUs=16
PartitionName=all Nodes=node1,node2 Default=YES State=UP
EOF
  wait_until 10 test -S "$state_directory/munge.socket" || return 1
  slurmctld -D -c &>/dev/null &
  daemon_pids+=($!)
  # With a common host name, the nodes would use shared memory, and per-node signal delivery would be untested.
  for node in node1 node2; do
    unshare --uts sh -c "hostname $node && exec slurmd -D -N $node" &>/dev/null &
    daemon_pids+=($!)
  done
  wait_until 30 are_nodes_idle
}

are_nodes_idle() {
  [[ $(sinfo --noheader --states=idle --format=%D 2>/dev/null) == 2 ]]
}

is_queue_empty() {
  [[ -z $(squeue --noheader 2>/dev/null) ]]
}

stop_cluster() {
  ((${#daemon_pids[@]} > 0)) || return 0
  timeout 10 scancel --partition=all 2>/dev/null && wait_until 40 is_queue_empty
  kill "${daemon_pids[@]}" 2>/dev/null
  wait
}

# wait_until TIMEOUT_SECONDS COMMAND...: polls COMMAND until it succeeds. Returns 1 on timeout.
wait_until() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.2
  done
}
