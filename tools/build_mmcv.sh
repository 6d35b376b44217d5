#!/usr/bin/env bash
# Builds mmcv with its operators for the torch of the given interpreter, and prints the wheel's path.
# The wheel stays in the user's cache. With a GPU and nvcc it includes the CUDA operators.
set -euo pipefail

python=${1:?usage: build_mmcv.sh PYTHON}
version=2.1.0  # The last that mmdet and mmdet3d accept.
target=$("$python" - <<'EOF'
import platform, sys, torch
from torch.utils.cpp_extension import CUDA_HOME
device = "sm%d%d" % torch.cuda.get_device_capability() if torch.cuda.is_available() and CUDA_HOME else "cpu"
print(f"torch{torch.__version__}-{sys.implementation.cache_tag}-{platform.machine()}-{device}")
EOF
)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mvgeo_plugin/mmcv$version-$target

build() {
  echo "Building mmcv $version. This takes a few minutes, once." >&2
  scratch=$cache/scratch
  rm -rf "$scratch"
  mkdir "$scratch"

  # mmcv asks for C++17, and torch's headers need C++20. Nearly every source file starts by
  # parsing torch/types.h, so the wrapper precompiles it once, with the flags of the first one.
  cat >"$scratch/c++" <<'EOF'
#!/usr/bin/env bash
set -e
here=$(dirname "$0")
extra=(-std=c++20 -O2 -g0)
[[ " $* " == *" -c "* && " $* " == *".cpp "* && " $* " == *"/torch/include"* ]] || exec "$MVGEO_CXX" "$@"
(
  flock 9
  if [[ ! -f $here/torch_types.h.gch ]]; then
    flags=()
    while (($#)); do
      case $1 in
        -o | -MF) shift ;;
        -c | -MMD | *.cpp) ;;
        *) flags+=("$1") ;;
      esac
      shift
    done
    echo '#include <torch/types.h>' >"$here/torch_types.h"
    "$MVGEO_CXX" "${flags[@]}" "${extra[@]}" -x c++-header "$here/torch_types.h" -o "$here/torch_types.h.gch"
  fi
) 9>"$here/header.lock"
exec "$MVGEO_CXX" "$@" "${extra[@]}" -include "$here/torch_types.h"
EOF
  chmod +x "$scratch/c++"

  if [[ $target == *-cpu ]]; then
    export CUDA_VISIBLE_DEVICES=  # mmcv would look for nvcc as soon as it sees a GPU
  fi
  # Each compiler process takes up to 2 GB.
  jobs=$(awk -v cores="$(nproc)" '/MemAvailable/ {n = int($2 / 2e6); print (n < 1 ? 1 : n < cores ? n : cores)}' /proc/meminfo)
  MVGEO_CXX=${CXX:-g++} CXX=$scratch/c++ MAX_JOBS=${MAX_JOBS:-$jobs} MMCV_WITH_OPS=1 \
    NVCC_APPEND_FLAGS="${NVCC_APPEND_FLAGS:-} -std=c++20" PATH=$(dirname "$python"):$PATH \
    "$python" -m pip wheel --no-build-isolation --no-deps --no-cache-dir --no-binary mmcv \
    --wheel-dir "$scratch" "mmcv==$version" >&2
  mv "$scratch"/mmcv-*.whl "$cache"
  rm -rf "$scratch"
}

mkdir -p "$cache"
exec 8>"$cache/.lock"
flock 8
compgen -G "$cache/mmcv-*.whl" >/dev/null || build
echo "$cache"/mmcv-*.whl
