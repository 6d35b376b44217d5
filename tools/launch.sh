# Shared by the dist_* and slurm_* scripts.

tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# An activated environment wins over the checkout's .venv.
if [[ -z ${PYTHON:-} && -z ${VIRTUAL_ENV:-} && -x $tools/../.venv/bin/python ]]; then
  PYTHON=$tools/../.venv/bin/python
fi
PYTHON=${PYTHON:-python}

usage() { echo "usage: $(basename "$0") $*" >&2; exit 2; }

# with_torchrun PROCESSES SCRIPT ARGS...
with_torchrun() {
  exec "$PYTHON" -m torch.distributed.run \
    --nnodes="${NNODES:-1}" --node-rank="${NODE_RANK:-0}" \
    --master-addr="${MASTER_ADDR:-127.0.0.1}" --master-port="${PORT:-29500}" \
    --nproc-per-node="$1" "$tools/$2" "${@:3}" --launcher pytorch
}

# with_slurm PARTITION JOB SCRIPT ARGS...
with_slurm() {
  local tasks=${GPUS:-8}
  local per_node=${GPUS_PER_NODE:-$((tasks < 8 ? tasks : 8))}
  local -a options
  read -ra options <<<"${SRUN_ARGS:-}"
  ((per_node == 0)) || options=(--gres="gpu:$per_node" --ntasks-per-node="$per_node" "${options[@]}")
  exec srun --partition="$1" --job-name="$2" --ntasks="$tasks" --cpus-per-task="${CPUS_PER_TASK:-5}" \
    --kill-on-bad-exit=1 "${options[@]}" "$PYTHON" -u "$tools/$3" "${@:4}" --launcher slurm
}
