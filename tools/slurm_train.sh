#!/usr/bin/env bash
# Trains under Slurm. Reads GPUS, GPUS_PER_NODE (0 for CPUs), CPUS_PER_TASK and SRUN_ARGS.
set -euo pipefail
source "$(dirname "$0")/launch.sh"

(($# >= 4)) || usage "PARTITION JOB CONFIG WORK_DIR [train.py options]"
with_slurm "$1" "$2" train.py "$3" --work-dir "$4" "${@:5}"
