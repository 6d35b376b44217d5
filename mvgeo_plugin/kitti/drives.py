"""Which drive each labelled frame comes from. Frames of one drive often show the same objects."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import read_text


def has_drives(root: Path) -> bool:
    return (root / "mapping").is_dir()


def drive_numbers(root: Path, frames: Sequence[str]) -> np.ndarray:
    """A number for each frame's drive, from the devkit's `mapping/`. Without that folder, each frame is its own."""
    names = list(frames)
    if has_drives(root):
        order, table = (read_text(root / f"mapping/train_{name}.txt", limit_mb=16) for name in ("rand", "mapping"))
        places, lines = re.findall("[0-9]+", order), [line.split() for line in table.splitlines() if line.strip()]
        try:
            names = [lines[int(places[int(frame)]) - 1][1] for frame in frames]
        except (ValueError, IndexError):
            raise ValueError(f"{root / 'mapping'} does not name a drive for each of these frames") from None
    return np.array([zlib.crc32(name.encode()) for name in names], np.int64)
