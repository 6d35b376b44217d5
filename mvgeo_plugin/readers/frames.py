"""Files that are named by their frame's number."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..files import list_files


def frame_number(path: Path) -> int:
    """The last number in the file's name: 123 for `cam2_000123.jpg`."""
    numbers = re.findall(r"[0-9]+", path.stem)
    if not numbers:
        raise ValueError(f"{path}: the name must hold the frame's number")
    return int(numbers[-1])


def numbered_files(folder: Path, suffixes: tuple[str, ...]) -> Mapping[int, Path]:
    files: dict[int, Path] = {}
    for file in list_files(folder, suffixes):
        number = frame_number(file)
        if files.setdefault(number, file) != file:
            raise ValueError(f"{files[number]} and {file} are both frame {number}, the last number in each name")
    return dict(sorted(files.items()))
