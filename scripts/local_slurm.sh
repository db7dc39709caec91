#!/usr/bin/env bash
# Runs a command beside a private one-node SLURM on the loopback address, then stops it.
#
#     sudo apt-get install slurm-wlm munge
#     sudo scripts/local_slurm.sh .venv/bin/python scripts/check_slurm.py
#
# It needs root, and keeps its key, settings and logs in a temporary folder of its own.
set -euo pipefail
home=$(mktemp -d)
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
export SLURM_CONF=$home/slurm.conf
node=$(hostname -s)

cat >"$SLURM_CONF" <<EOF
ClusterName=local
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$home/munge.socket,cred_expire=10
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=15
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
EOF
echo "CgroupPlugin=cgroup/v1" >"$home/cgroup.conf" # unused here, but v2 would need systemd

daemons=()
trap 'scancel --me 2>/dev/null || true; kill "${daemons[@]}"; wait; echo "SLURM logs: $home"' EXIT
mungekey --keyfile "$home/munge.key"
munged --foreground --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munged.pid" --seed-file "$home/munged.seed" &>"$home/munged.log" &
daemons+=($!)
sleep 1
slurmctld -D &>"$home/slurmctld.log" &
daemons+=($!)
slurmd -D &>"$home/slurmd.log" &
daemons+=($!)
timeout 60 bash -c 'until sinfo --noheader --format=%t 2>/dev/null | grep -qx idle; do sleep 1; done'
"$@"
