"""Boxes in the lidar's frame as text: `x y z length width height yaw class [score]`, with z the box's middle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import write_text
from ..readers.cells import plain_name
from ..readers.words import comma_advice, read_words

_HEADER = ["x", "y", "z", "length", "width", "height", "yaw", "class"]


def read_boxes(path: Path) -> tuple[np.ndarray, list[str]]:
    """The boxes (N, 7), with z at their bottom as in mmdet3d, and their classes."""
    boxes, names = [], []
    for number, words in enumerate(read_words(path, limit_mb=4), 1):
        if not words or [word.lower() for word in words[:8]] == _HEADER:
            continue
        try:
            x, y, z, length, width, height, yaw = np.asarray_chkfinite(words[:7], float)
            np.array(words[8:], float)  # A score, and not the rest of a class's name.
            if len(words) not in (8, 9) or not words[7] or min(length, width, height) <= 0:
                raise ValueError
        except ValueError:
            raise ValueError(
                f"{path}, line {number}: expected `x y z length width height yaw class` with positive sizes and "
                f"a one-word class, got {' '.join(words)!r:.120}{comma_advice(words)}"
            ) from None
        boxes.append((x, y, z - height / 2, length, width, height, yaw))
        names.append(plain_name(words[7]))
    return np.array(boxes).reshape(-1, 7), names


def write_boxes(path: Path, boxes: np.ndarray, names: Sequence[str], scores: Sequence[float]) -> None:
    middles = boxes[:, :7] + boxes[:, 5:6] * (0, 0, 0.5, 0, 0, 0, 0)
    lines = [
        f"{' '.join(f'{value:.4f}' for value in box)} {name} {score:.4f}\n"
        for box, name, score in zip(middles, names, scores, strict=True)
    ]
    write_text(path, "".join(lines))
