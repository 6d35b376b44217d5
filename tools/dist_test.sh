#!/usr/bin/env bash
# Tests on several GPUs (NCCL) or CPU processes (gloo). Reads NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
source "$(dirname "$0")/launch.sh"

if [[ ${2:-} =~ ^[0-9]+$ ]]; then with_torchrun "$2" test.py "$1" "${@:3}"; fi
(($# >= 3)) || usage "CONFIG [CHECKPOINT] PROCESSES [test.py options]"
with_torchrun "$3" test.py "$1" "$2" "${@:4}"
