#!/usr/bin/env bash
# Creates or completes .venv. Safe to run again after an interruption.
#   tools/setup_env.sh core   the package alone; needs no compiler
#   tools/setup_env.sh full   also mmcv's operators, the three toolboxes and the test tools
# PYTHON chooses the interpreter of a new .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "setup_env: $*" >&2; exit 1; }

level=${1:-full}
[[ $level == core || $level == full ]] || fail "expected 'core' or 'full', got '$level'"

python=.venv/bin/python
stamp=.venv/.ready-$level
# The editable install records the checkout's path, so a moved checkout is set up again.
wanted=$({ pwd -P; cat requirements/*.txt pyproject.toml tools/setup_env.sh; } | sha256sum)

ready() { [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; }
if ready; then exit 0; fi

if [[ $level == full ]] && ! command -v "${CXX:-g++}" >/dev/null; then
  fail "mmcv's operators need a C++ compiler. Install g++ (apt-get install g++)."
fi

find_python() {
  for candidate in ${PYTHON:-python3 python3.12 python3.11}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  fail "the pinned versions need Python 3.11 or 3.12. Name one with PYTHON=/path/to/python."
}

interpreter=$python
$python -m pip --version >/dev/null 2>&1 || interpreter=$(find_python)

headers='import os, sys, sysconfig; sys.exit(not os.path.isfile(sysconfig.get_path("include") + "/Python.h"))'
if [[ $level == full ]] && ! "$interpreter" -c "$headers"; then
  fail "mmcv's operators need Python's headers. Install them (apt-get install python3-dev)."
fi
if ! "$interpreter" -c 'import ctypes; ctypes.CDLL("libGL.so.1")' 2>/dev/null; then
  echo "setup_env: libGL is missing, so OpenCV's headless build will be used. For windows, stop here and" \
    "install it (apt-get install libgl1 libglib2.0-0)." >&2
fi

mkdir -p .venv
exec 9>.venv/.lock
flock 9
if ready; then exit 0; fi

if ! $python -m pip --version >/dev/null 2>&1; then
  "$interpreter" -m venv .venv || fail "cannot create .venv. On Debian or Ubuntu, install python3-venv."
fi

# pip writes INSTALLER after a package's files. A package without it was cut off
# half-way, and pip would take it as installed.
for record in .venv/lib/python*/site-packages/*.dist-info; do
  [[ -f $record/INSTALLER ]] || rm -rf "$record"
done

install() { $python -m pip install --constraint requirements/constraints.txt "$@"; }

install --requirement requirements/core.txt setuptools wheel
if [[ $level == full ]]; then
  install --requirement requirements/toolboxes.txt --requirement requirements/dev.txt
  wheel=$(tools/build_mmcv.sh "$PWD/$python")
  install "$wheel"
fi
install --no-build-isolation --no-deps --editable .

# MMEngine asks for OpenCV's desktop build, which needs libGL. Servers often have none.
$python -c 'import cv2' 2>/dev/null || install --force-reinstall --no-deps opencv-python-headless

$python -c 'import cv2, mvgeo_plugin'
if [[ $level == full ]]; then
  $python -c 'import mmcv.ops'
  echo "$wanted" >.venv/.ready-core
fi
echo "$wanted" >"$stamp"
