"""Scan files: a bare run of numbers, so many for each point."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import PathLike, list_files

_LIMIT_MB = 1024


def check_scan(path: Path, values: int, dtype: str = "float32") -> None:
    """Refuses a file that is no whole number of points. A cut between two points cannot be seen."""
    size, point = path.stat().st_size, values * np.dtype(dtype).itemsize
    if size > _LIMIT_MB * 2**20:
        raise ValueError(f"{path}: a scan may have at most {_LIMIT_MB} MB")
    if path.name.endswith(".pcd.bin") and values != 5:
        raise ValueError(f"{path} is named like a nuScenes scan, whose points have 5 values, but {values} are expected")
    if size % point:
        raise ValueError(
            f"{path} is truncated, or its points do not have {values} values of {dtype}: {size} bytes are no "
            f"multiple of {point}"
        )


def read_scan(path: Path, values: int, dtype: str = "float32") -> np.ndarray:
    """(n, `values`) as float32."""
    check_scan(path, values, dtype)
    return np.fromfile(path, dtype).reshape(-1, values).astype(np.float32, copy=False)


def find_scans(paths: Sequence[PathLike]) -> list[Path]:
    """These .bin files, and those in these folders."""
    scans = [file for path in map(Path, paths) for file in (list_files(path, [".bin"]) if path.is_dir() else [path])]
    if not scans or any(scan.suffix.lower() != ".bin" for scan in scans):
        raise ValueError(f"Expected .bin scans or folders of them, got {', '.join(map(str, paths)) or 'nothing'}")
    return scans
