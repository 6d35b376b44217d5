"""KITTI's label and result files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, as_list, write_text
from ..readers.cells import plain_name
from ..readers.words import comma_advice, read_words

NO_ANGLE = -10.0
_LIMIT_MB = 4
_FRAME_SUFFIX = re.compile(r"\.(?:png|jpe?g|bin|txt)$", re.IGNORECASE)


@dataclass(frozen=True)
class Objects:
    """The lines of one or several frames' files, in their order.

    Attributes:
        names: (N,), as written.
        values: (N, 15): truncation, occlusion, alpha, the box's left, top, right and bottom, height, width,
            length, x, y and z of the bottom's middle in the camera frame, rotation_y, and the score.
        frames: (N,), the index of each object's frame, ascending.
    """

    names: np.ndarray
    values: np.ndarray
    frames: np.ndarray

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, rows: Any) -> "Objects":
        return Objects(self.names[rows], self.values[rows], self.frames[rows])

    @staticmethod
    def join(frames: Sequence["Objects"]) -> "Objects":
        """The objects of single frames, numbered in this order."""
        names, values = (np.concatenate([getattr(frame, field) for frame in frames]) for field in ("names", "values"))
        return Objects(names, values, np.repeat(np.arange(len(frames)), [len(frame) for frame in frames]))

    def named(self, *names: str) -> np.ndarray:
        """Whether each has one of these names, in any letter case."""
        wanted = {name.lower() for name in names}
        return np.isin(self.names, [name for name in set(self.names.tolist()) if name.lower() in wanted])

    @property
    def alphas(self) -> np.ndarray:
        return self.values[:, 2]

    @property
    def image_boxes(self) -> np.ndarray:
        return self.values[:, 3:7]

    @property
    def scores(self) -> np.ndarray:
        return self.values[:, 14]

    @property
    def upright_boxes(self) -> np.ndarray:
        """The 3D boxes (N, 7) as in `geometry.boxes`, in the camera's axes turned to x ahead, y left and z up."""
        height, width, length, x, y, z, rotation = self.values[:, 7:14].T
        return np.stack([z, -x, -y, length, width, height, -rotation - np.pi / 2], 1)


def read_object_words(path: Path) -> list[list[str]]:
    """The words of every line of a label or result file."""
    return read_words(path, _LIMIT_MB)


def _bad_line(path: Path, counts: Sequence[int]) -> ValueError | None:
    for number, words in enumerate(read_object_words(path), 1):
        if not words:
            continue
        if len(words) - 1 not in counts:
            wanted = "a type and 14 numbers" if 14 in counts else "a type, 14 numbers and a score"
            return ValueError(f"{path}, line {number}: expected {wanted}, got {len(words)} values. A type is one word.")
        if not words[0]:
            return ValueError(f"{path}, line {number}: the type is missing")
        for word in words[1:]:
            try:
                np.asarray_chkfinite(word, float)
            except ValueError:
                return ValueError(f"{path}, line {number}: {word!r} is not a finite number{comma_advice([word])}")
    return None


def read_objects(paths: PathLike | Sequence[PathLike], scored: bool = False) -> Objects:
    """Reads one file, or one for each frame. Results are `scored`; labels get a score of 1."""
    files = [Path(path) for path in as_list(paths)]
    counts = (15,) if scored else (14, 15)
    frames = [list(filter(None, read_object_words(file))) for file in files]
    lines = [words for frame in frames for words in frame]
    try:
        rows = [words[1:] if scored or len(words) != 15 else [*words[1:], "1"] for words in lines]
        values = np.asarray_chkfinite(rows, float).reshape(len(lines), 15)
        if not all(words[0] for words in lines):
            raise ValueError("a type is missing")
    except ValueError as error:
        raise next(filter(None, (_bad_line(file, counts) for file in files)), error) from None
    names = np.array([plain_name(words[0]) for words in lines], str)
    return Objects(names, values, np.repeat(np.arange(len(files)), [len(frame) for frame in frames]))


def write_objects(path: PathLike, objects: Objects, scored: bool = True) -> None:
    """Writes one frame in KITTI's format."""
    lines = [
        " ".join([name, f"{row[0]:.2f}", f"{row[1]:.0f}", *(f"{value:.4f}" for value in row[2 : 14 + scored])]) + "\n"
        for name, row in zip(objects.names, objects.values, strict=True)
    ]
    write_text(path, "".join(lines))


def frame_names(frames: Sequence[str | int], origin: object) -> list[str]:
    """Checked names, with the leading zeros that a spreadsheet drops."""
    names = [str(frame).zfill(6) if str(frame).isdecimal() else str(frame) for frame in frames]
    if not names:
        raise ValueError(f"{origin} names no frame")
    for name, count in Counter(names).items():
        if count > 1 or not re.fullmatch(r"\w[\w.+-]*", name):
            raise ValueError(f"{origin}: {name!r} {'is given twice' if count > 1 else 'is no name of a frame'}")
    return names


def read_frame_list(path: PathLike) -> list[str]:
    """The frames of a file in ImageSets/, by their own names or those of their files."""
    rows = list(filter(None, read_words(Path(path), limit_mb=64)))
    if len(rows) > 1 and all(len(words) == 2 for words in rows):
        raise ValueError(f"{path} has two columns, of which either could be the frames. Keep one name on each line.")
    return frame_names([_FRAME_SUFFIX.sub("", word) for words in rows for word in words], path)
