"""The paper's four distances, between a query's predicted places in the gallery's image and the gallery's boxes."""

from collections.abc import Sequence

import numba
import numpy as np

from ..geometry import Camera
from .batch import Batch
from .mapping import project_along

# Where a prediction goes that the gallery's lens cannot see: beyond any image, but finite.
_NOWHERE = 1e5


@numba.njit(cache=True, fastmath=True)
def _squared_distances(xs: np.ndarray, ys: np.ndarray, gallery: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """(G, P) from the gallery to P predictions. Also fills in each prediction's least."""
    table = np.empty((len(gallery), len(xs)), np.float32)
    nearest[:] = _NOWHERE**2
    for box in range(len(gallery)):
        x, y, row = gallery[box, 0], gallery[box, 1], table[box]
        for index in range(len(xs)):
            row[index] = (xs[index] - x) * (xs[index] - x) + (ys[index] - y) * (ys[index] - y)
            nearest[index] = min(nearest[index], row[index])
    return table


@numba.njit(cache=True, fastmath=True)
def _fill_block(block: np.ndarray, predicted: np.ndarray, gallery: np.ndarray, total: bool, votes: bool) -> None:
    queries, steps, _ = predicted.shape
    nearest = np.empty(queries * steps, np.float32)
    table = _squared_distances(predicted[..., 0].flatten(), predicted[..., 1].flatten(), gallery, nearest)
    # No square is negative, so their bits order them too, and the least of integers is found in parallel.
    bits, nearest_bits, least = table.view(np.int32), nearest.view(np.int32), np.empty(1, np.int32)
    least_square = least.view(np.float32)
    for box in range(len(gallery)):
        for index in range(queries * steps if total else 0):
            table[box, index] = np.sqrt(table[box, index])
        for query in range(queries):
            first = np.uint64(query * steps)
            if total:
                length = np.float32(0)
                for step in range(np.uint64(steps)):
                    length += table[box, first + step]
                block[query, box] = length
                continue
            smallest, count = bits[box, first], 0
            for step in range(np.uint64(steps)):
                smallest = min(smallest, bits[box, first + step])
                count += bits[box, first + step] == nearest_bits[first + step]
            least[0] = smallest
            length = np.sqrt(least_square[0])
            # Equal votes are settled by the least distance, squeezed to below half a vote.
            block[query, box] = steps - count + 0.5 * length / (length + 100) if votes else length


@numba.njit(cache=True)
def _fill_towards(
    flat: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    target: int,
    predicted: np.ndarray,
    centres: np.ndarray,
    total: bool,
    votes: bool,
) -> None:
    """`predicted` has the boxes of all other cameras, in their order."""
    done = 0
    for instant in range(len(starts)):
        edges = starts[instant] - starts[instant, 0]
        matrix = flat[cells[instant] : cells[instant + 1]].reshape(edges[-1], edges[-1])
        low, high = edges[target], edges[target + 1]
        gallery = centres[starts[instant, target] : starts[instant, target + 1]]
        for first, last in ((0, low), (high, edges[-1])):
            _fill_block(matrix[first:last, low:high], predicted[done : done + last - first], gallery, total, votes)
            done += last - first


@numba.njit(cache=True)
def _finish(flat: np.ndarray, starts: np.ndarray, cells: np.ndarray, placed: np.ndarray, both: bool) -> None:
    for instant in range(len(starts)):
        first, size = starts[instant, 0], starts[instant, -1] - starts[instant, 0]
        matrix = flat[cells[instant] : cells[instant + 1]].reshape(size, size)
        for one in range(size):
            for other in range(one + 1, size):
                if not (placed[first + one] and placed[first + other]):
                    matrix[one, other] = matrix[other, one] = np.inf
                elif both:
                    matrix[one, other] = matrix[other, one] = matrix[one, other] + matrix[other, one]


def pixel_distances(
    cameras: Sequence[Camera],
    batch: Batch,
    origins: np.ndarray,
    slopes: np.ndarray,
    distance: str,
    heights: np.ndarray,
    both_directions: bool,
) -> np.ndarray:
    """Each instant's matrix of 'ppd', 'psmd', 'pstd' or 'cbd', from queries (rows) to galleries, flat."""
    flat = np.full(batch.cells[-1], np.inf, np.float32)
    centres, single = batch.centres.astype(np.float32), slopes.astype(np.float32)
    for index, target in enumerate(cameras):
        others = np.flatnonzero(batch.cameras != index)
        predicted = project_along(target, origins[others], single[others], heights)
        np.fmin(predicted, _NOWHERE, out=predicted)
        _fill_towards(flat, batch.starts, batch.cells, index, predicted, centres, distance == "pstd", distance == "cbd")
    _finish(flat, batch.starts, batch.cells, np.isfinite(slopes[:, 0]), both_directions)
    return flat
