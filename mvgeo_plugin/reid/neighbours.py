"""Every point's nearest others and its greatest distance, in one pass over half of the distance matrix."""

from typing import NamedTuple

import numba
import numpy as np

from .features import Features

_TILE = 1024


class Neighbours(NamedTuple):
    """Attributes:
    indices: (N, k), the nearest first. That is the point itself, and of equals the lower index.
    distances: (N, k), squared.
    farthest: (N,), squared.
    """

    indices: np.ndarray
    distances: np.ndarray
    farthest: np.ndarray


@numba.njit(cache=True, nogil=True)
def _insert(indices: np.ndarray, distances: np.ndarray, index: int, distance: float) -> float:
    """Into a sorted list, whose last entry drops out. Gives the distance to beat from now on."""
    place = len(indices) - 1
    while place > 0 and distances[place - 1] > distance:
        indices[place], distances[place] = indices[place - 1], distances[place - 1]
        place -= 1
    indices[place], distances[place] = index, distance
    return distances[-1]


@numba.njit(cache=True, nogil=True)
def _absorb(tile: np.ndarray, top: int, left: int, found: Neighbours, to_beat: np.ndarray) -> None:
    """Offers each distance to its row's point and, off the diagonal, to its column's."""
    indices, distances, _ = found
    mirrored, of_columns = top != left, to_beat[left:]
    for row in range(tile.shape[0]):
        own, values = top + row, tile[row]
        for start in range(0, len(values), 32):
            # Few distances matter, and this test of many at once vectorises.
            block, limits, limit, near = values[start : start + 32], of_columns[start : start + 32], to_beat[own], 0
            for offset in range(len(block)):
                near += block[offset] < max(limit, limits[offset])
            for offset in range(len(block) if near else 0):
                other, distance = left + start + offset, block[offset]
                if distance < to_beat[own]:
                    to_beat[own] = _insert(indices[own], distances[own], other, distance)
                if mirrored and distance < to_beat[other]:
                    to_beat[other] = _insert(indices[other], distances[other], own, distance)


def find_neighbours(features: Features, count: int) -> Neighbours:
    total = len(features.points)
    shape, to_beat = (total, min(count, total)), np.full(total, np.inf, np.float32)
    found = Neighbours(np.zeros(shape, np.int32), np.full(shape, np.inf, np.float32), np.zeros(total, np.float32))
    for top in range(0, total, _TILE):
        for left in range(top, total, _TILE):
            rows, columns = slice(top, top + _TILE), slice(left, left + _TILE)
            tile = features.distances(rows, columns)
            for part, axis in ((rows, 1), (columns, 0)):
                np.maximum(found.farthest[part], tile.numpy().max(axis), out=found.farthest[part])
            if top == left:
                tile.fill_diagonal_(-np.inf)
            _absorb(tile.numpy(), top, left, found, to_beat)
    found.distances.clip(min=0, out=found.distances)
    # Where all points are the same, there is nothing to divide by.
    found.farthest[found.farthest <= 0] = 1
    return found
