"""Which drive each labelled frame comes from. Frames of one drive often show the same objects."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import naming
from ..readers.cells import whole_number
from ..readers.words import read_words

_LIMIT_MB = 16


def has_drives(root: Path) -> bool:
    return (root / "mapping").is_dir()


def _read_drives(path: Path) -> list[str]:
    """The drive of each line. A header or a title would shift them all."""
    lines = read_words(path, _LIMIT_MB)
    for number, words in enumerate(lines, 1):
        if words and (len(words) < 2 or not words[1] or not any(map(str.isdecimal, "".join(words)))):
            raise ValueError(
                f"{path}, line {number}: expected a date, a drive and a frame's number, got {words!r:.120}"
            )
    return [words[1] for words in lines if words]


def _read_places(path: Path) -> list[int]:
    """Each frame's line among the drives, from 1."""
    cells = [cell for words in read_words(path, _LIMIT_MB) for word in words for cell in word.split(",") if cell]
    with naming(path):
        places = [whole_number(cell, "a line's number") for cell in cells]
        if min(places, default=1) < 1:
            raise ValueError(f"the lines of train_mapping.txt count from 1, got {min(places)}")
    return places


def drive_numbers(root: Path, frames: Sequence[str]) -> np.ndarray:
    """A number for each frame's drive, from the devkit's `mapping/`. Without that folder, each frame is its own."""
    names = list(frames)
    if has_drives(root):
        drives, places = _read_drives(root / "mapping/train_mapping.txt"), _read_places(root / "mapping/train_rand.txt")
        try:
            names = [drives[places[int(frame)] - 1] for frame in frames]
        except (ValueError, IndexError):
            raise ValueError(f"{root / 'mapping'} does not name a drive for each of these frames") from None
    return np.array([zlib.crc32(name.encode()) for name in names], np.int64)
