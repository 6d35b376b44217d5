#!/usr/bin/env bash
# Trains on several GPUs (NCCL) or CPU processes (gloo). Reads NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
source "$(dirname "$0")/launch.sh"

(($# >= 2)) || usage "CONFIG PROCESSES [train.py options]"
with_torchrun "$2" train.py "$1" "${@:3}"
