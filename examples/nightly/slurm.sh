#!/usr/bin/env bash
# One night of samebits on every node of a Slurm allocation. From a checkout on shared storage:
#
#   sbatch --nodes=16 --partition=gpu --gpus-per-node=8 examples/nightly/slurm.sh --full \
#     --policy policy.toml
#
# Arguments are those of scripts/nightly, for the runs and the gate alike. The job's exit status is
# the gate's. Settings:
#   SAMEBITS_NIGHTLY  scripts/nightly, or the samebits-nightly of an installation or a bundle
#   SAMEBITS_STATE    a folder that every node can write; one for each set of nodes
#
#SBATCH --job-name=samebits
#SBATCH --output=samebits-%j.log
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --no-kill
# A node's run stops itself after an hour, which leaves time for the gate.
#SBATCH --time=01:30:00
set -euo pipefail

nightly=${SAMEBITS_NIGHTLY:-$SLURM_SUBMIT_DIR/scripts/nightly}
# Named once, since the run may cross midnight.
night=(--state "${SAMEBITS_STATE:-$SLURM_SUBMIT_DIR/samebits-nights}"
  --night "$(date -u +%F).$SLURM_JOB_ID")
nodes=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | paste -s -d ,)

# A node that fails or dies must stop neither the others nor the gate, which will name it.
# shellcheck disable=SC2016 # each node expands its own name
srun --ntasks-per-node=1 --cpu-bind=none --no-kill --kill-on-bad-exit=0 --wait=0 --label \
  bash -c 'exec "$0" run --name "$SLURMD_NODENAME" "$@"' "$nightly" "${night[@]}" -- "$@" ||
  echo "srun ended with status $?" >&2

exec "$nightly" gate "${night[@]}" --expect "$nodes" -- "$@"
