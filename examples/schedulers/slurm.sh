#!/usr/bin/env bash
# Submits the exports as an array, and a summary that follows however they end. Run it beside
# tonnage.yaml, on a file system that the nodes share.
set -euo pipefail

# The jobs inherit these. A job's own id would not do as the run, since the summary has another.
export TONNAGE_SCOPE=${1:?usage: slurm.sh SCOPE [SBATCH_OPTION...], where the scope main is for reviewed code}
TONNAGE_RUN=slurm-$(date --utc +%Y%m%dT%H%M%SZ)-$RANDOM
export TONNAGE_RUN
shift

# Recorded now, the cells show in the summary even if no task ever starts.
tonnage plan

array=$(
  sbatch --parsable --job-name=export --array=1-3 "$@" <<'TASK'
#!/bin/sh
export TONNAGE_ATTEMPT=$((${SLURM_RESTART_COUNT:-0} + 1))
exec tonnage run --shard auto
TASK
)
sbatch --job-name=summary --dependency="afterany:${array%;*}" --wrap='tonnage summary --check'
echo "run $TONNAGE_RUN"
