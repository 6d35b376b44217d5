"""People's positions as CSV."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ..files import PathLike, atomic_path


@contextmanager
def write_positions(path: PathLike) -> Iterator[Callable[[str, np.ndarray, np.ndarray], None]]:
    """Yields a function that adds a frame's name, positions (N, 2) in metres, and scores (N,) to a CSV file."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["frame", "x", "y", "score"])

        def write(frame: str, positions: np.ndarray, scores: np.ndarray) -> None:
            rows = [[frame, *(f"{value:.4f}" for value in row)] for row in np.column_stack([positions, scores])]
            # A frame with nobody keeps a row, to tell it from one that was not looked at.
            writer.writerows(rows or [[frame, "", "", ""]])

        yield write
