#!/usr/bin/env bash
# Tests under Slurm. Reads GPUS, GPUS_PER_NODE (0 for CPUs), CPUS_PER_TASK and SRUN_ARGS.
set -euo pipefail
source "$(dirname "$0")/launch.sh"

(($# >= 3)) || usage "PARTITION JOB CONFIG [CHECKPOINT] [test.py options]"
with_slurm "$1" "$2" test.py "${@:3}"
