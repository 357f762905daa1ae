#!/bin/sh
#SBATCH --job-name=@NAME@
#SBATCH --array=1-@COUNT@
#SBATCH --nodes=1 --ntasks=1 --cpus-per-task=@SLOTS@
#SBATCH --output="@LOGS@/%A_%a.log"
#SBATCH --signal=B:TERM@90
#SBATCH --requeue --open-mode=append

# The program, the file that holds the join string, and the agent's flags.
set -- @ARGUMENTS@
program=$1
join=$(cat "$2") || exit
shift 2

data=$(mktemp -d "${TMPDIR:-/tmp}/reprise-agent-XXXXXX") || exit
REPRISE_JOIN=$join "$program" agent "--data=$data" \
  "--name=$SLURMD_NODENAME:$SLURM_JOB_ID" "--slots=$SLURM_CPUS_PER_TASK" "$@" &
agent=$!
# Once only, since a second signal would stop it at once.
signalled=false
trap 'trap "" TERM; signalled=true; kill "$agent"' TERM

# Slurm tells only a job's steps that it is pre-empted. Were the agent one, its runs would be
# signalled too; so an idle step takes the signal, and the agent can finish its work.
{
  srun --quiet --export=ALL sleep infinity
  [ $? != 143 ] || kill $$
} &

wait "$agent"
status=$?
if kill -0 "$agent" 2>/dev/null; then
  wait "$agent"
  status=$?
fi
chmod -R u+rwX "$data"
rm -rf "$data"

# Slurm would take a pre-empted job that ends within its grace time for complete.
task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
if $signalled &&
  squeue --noheader "--jobs=$task" --states=RUNNING --Format=PreemptTime | grep -q '[0-9]'; then
  scontrol requeue "$task"
fi
exit "$status"
