"""Counting the matches between two images that survive grid-based motion statistics (Bian et al., CVPR 2017).

The counts are those of OpenCV's `matchGMS` with rotation on, scale off and a factor of 6.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numba
import numpy as np

from ..files import PathLike
from ..readers.images import read_image
from .hamming import as_words, nearest_descriptors
from .workers import thread_pool

MAX_IMAGES = 5000
_IMAGE_SIDE, _FEATURES, _SIDE, _FACTOR = 224, 10_000, 20, 6.0
_CELLS = _SIDE * _SIDE
_RING = ((-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0))
# Each cell's eight neighbours, clockwise, or -1 off the grid.
_NEIGHBOURS = np.array(
    [
        [x + dx + _SIDE * (y + dy) if 0 <= x + dx < _SIDE and 0 <= y + dy < _SIDE else -1 for dx, dy in _RING]
        for y in range(_SIDE)
        for x in range(_SIDE)
    ],
    np.int16,
)


class Keypoints(NamedTuple):
    """Attributes:
    words: (8, N), the ORB descriptors.
    cells: (4, N), in the plain grid and in three that are shifted by half a cell; -1 outside one.
    """

    words: np.ndarray
    cells: np.ndarray


def find_keypoints(path: Path) -> Keypoints:
    image = cv2.resize(read_image(path, cv2.IMREAD_GRAYSCALE), (_IMAGE_SIDE, _IMAGE_SIDE))
    orb: Any = cv2.ORB.create(_FEATURES, fastThreshold=0)
    points, descriptors = orb.detectAndCompute(image, None)
    if not points:
        return Keypoints(np.empty((8, 0), np.uint32), np.empty((4, 0), np.int16))
    # In single precision, as in OpenCV, where a point on a cell's edge could else change sides.
    places = np.asarray(cv2.KeyPoint.convert(points)) / np.float32(_IMAGE_SIDE) * np.float32(_SIDE)
    shifted = np.floor(places + np.array([[0, 0], [0.5, 0], [0, 0.5], [0.5, 0.5]])[:, None])
    cells = np.where((shifted < _SIDE).all(2), shifted[..., 0] + _SIDE * shifted[..., 1], -1)
    return Keypoints(as_words(descriptors), cells.astype(np.int16))


@numba.njit(cache=True, nogil=True)
def _supported_turns(cell: int, partner: int, table: np.ndarray, totals: np.ndarray) -> int:
    """A bit for each eighth of a turn at which enough matches join the two cells' neighbourhoods."""
    turns = 0
    for turn in range(8):
        support, matches, pairs = np.int64(table[cell, partner]), totals[cell], 1
        for position in range(8):
            left, right = _NEIGHBOURS[cell, position], _NEIGHBOURS[partner, (position - turn) & 7]
            if left >= 0 and right >= 0:
                support, matches, pairs = support + table[left, right], matches + totals[left], pairs + 1
        if support >= _FACTOR * np.sqrt(matches / pairs):
            turns |= 1 << turn
    return turns


@numba.njit(cache=True, nogil=True)
def _count_inliers(left_cells: np.ndarray, right_cells: np.ndarray, table: np.ndarray) -> int:
    """Of matches from cells (4, N) to cells (N,). `table` is scratch space, which it finds and leaves at 0."""
    inlier_turns = np.zeros(len(right_cells), np.uint8)
    for cells in left_cells:
        totals, partners, kept = np.zeros(_CELLS, np.int64), np.zeros(_CELLS, np.int16), np.zeros(_CELLS, np.uint8)
        for index, cell in enumerate(cells):
            if cell >= 0:
                right = right_cells[index]
                table[cell, right] += 1
                totals[cell] += 1
                if (table[cell, right], -right) > (table[cell, partners[cell]], -partners[cell]):
                    partners[cell] = right
        for cell in range(_CELLS):
            if totals[cell]:
                kept[cell] = _supported_turns(cell, partners[cell], table, totals)
        for index, cell in enumerate(cells):
            if cell >= 0:
                table[cell, right_cells[index]] = 0
                if right_cells[index] == partners[cell]:
                    inlier_turns[index] |= kept[cell]
    return max([np.count_nonzero(inlier_turns & (1 << turn)) for turn in range(8)])


def count_matches(paths: Sequence[Path], mapping: Callable[..., Iterable[Any]] = map) -> np.ndarray:
    """`gms_match_counts`, with images and rows worked through by `mapping`."""
    if len(paths) > MAX_IMAGES:
        raise ValueError(f"One identity may have {MAX_IMAGES} images, and that of {paths[0]} has {len(paths)}")
    images, counts = list(mapping(find_keypoints, paths)), np.zeros((len(paths), len(paths)), np.int32)

    def fill_row(row: int) -> None:
        left, table = images[row], np.zeros((_CELLS, _CELLS), np.int16)
        for column, right in enumerate(images[row + 1 :], row + 1):
            if left.words.size and right.words.size:
                matched = right.cells[0, nearest_descriptors(left.words, right.words)]
                counts[row, column] = counts[column, row] = _count_inliers(left.cells, matched, table)

    list(mapping(fill_row, range(len(paths) - 1)))
    return counts


def gms_match_counts(paths: Sequence[PathLike], threads: int | None = None) -> np.ndarray:
    """The relation matrix (n, n) of these images: symmetric, with 0 on the diagonal and for a featureless image.

    A pair is matched from its earlier image to its later one, so the order matters.

    Args:
        threads: By default, one for each core.
    """
    with thread_pool(threads) as pool:
        return count_matches([Path(path) for path in paths], pool.map)
