"""k-reciprocal re-ranking (Zhong et al., CVPR 2017), with nothing of the size of all points squared."""

from typing import Any

import numba
import numpy as np
from scipy import sparse

from .features import Features
from .neighbours import Neighbours, find_neighbours

MAX_K = 1000


@numba.njit(cache=True, nogil=True)
def _reciprocal(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each point's neighbours (N, k), those that have it among theirs: in a table (N, k), and their number."""
    table, sizes = np.empty_like(indices), np.zeros(len(indices), np.int32)
    for point in range(len(indices)):
        for other in indices[point]:
            returned = 0
            for back in indices[other]:
                returned += back == point
            table[point, sizes[point]] = other
            sizes[point] += returned
    return table, sizes


@numba.njit(cache=True, nogil=True, fastmath=True)
def _squared_distance(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for index in range(len(first)):
        total += (first[index] - second[index]) ** 2
    return total


@numba.njit(cache=True, nogil=True)
def _weigh_sets(points: np.ndarray, near: Neighbours, k1: int, half: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's expanded reciprocal set, weighted by exp(-distance), as the parts of a CSR matrix."""
    wide, wide_sizes = _reciprocal(near.indices[:, : k1 + 1].copy())
    narrow, narrow_sizes = _reciprocal(near.indices[:, : half + 1].copy())
    # Each holds, for a point, the last row in which it was reciprocal, was taken, or had a known distance.
    in_wide, taken, known = np.full((3, len(points)), -1)
    distance_of, starts = np.empty(len(points), np.float32), np.zeros(len(points) + 1, np.int64)
    members, weights = [np.int32(0) for _ in range(0)], [np.float32(0) for _ in range(0)]
    for point in range(len(points)):
        own = wide[point, : wide_sizes[point]]
        in_wide[own] = taken[own] = known[near.indices[point]] = point
        distance_of[near.indices[point]] = near.distances[point]
        members.extend(own)
        for other in own:
            theirs, shared = narrow[other, : narrow_sizes[other]], 0
            for candidate in theirs:
                shared += in_wide[candidate] == point
            for candidate in theirs[: len(theirs) * (3 * shared > 2 * len(theirs))]:
                if taken[candidate] != point:
                    taken[candidate] = point
                    members.append(candidate)
        for other in members[starts[point] :]:
            distance = distance_of[other] if known[other] == point else _squared_distance(points[point], points[other])
            weights.append(np.float32(np.exp(-distance / near.farthest[point])))
        starts[point + 1] = len(members)
    return np.array(weights), np.array(members), starts


@numba.njit(cache=True, nogil=True)
def _blend(out: np.ndarray, scales: np.ndarray, share: np.float32, by_query: Any, by_member: Any) -> None:
    """Turns squared distances into their scaled blend with the Jaccard distance. The sets are CSR parts."""
    (weights, members, starts), (their_weights, holders, their_starts) = by_query, by_member
    overlaps, one, two = np.zeros(out.shape[1], np.float32), np.float32(1), np.float32(2)
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            for theirs in range(their_starts[members[entry]], their_starts[members[entry] + 1]):
                overlaps[holders[theirs]] += min(weights[entry], their_weights[theirs])
        for column in range(out.shape[1]):
            jaccard = one - overlaps[column] / (two - overlaps[column])
            out[row, column] = (one - share) * jaccard + share * scales[row] * out[row, column]
        overlaps[:] = 0


def check_reranking(k1: int = 20, k2: int = 6, lambda_value: float = 0.3) -> int:
    """Gives the number of neighbours that these settings need."""
    if not (all(isinstance(k, int | np.integer) and 1 <= k <= MAX_K for k in (k1, k2)) and 0 <= lambda_value <= 1):
        raise ValueError(
            f"k1 and k2 are whole numbers from 1 to {MAX_K}, and lambda_value is from 0 to 1; "
            f"got {k1}, {k2} and {lambda_value}"
        )
    return max(k1 + 1, k2)


class Reranker:
    """Gives re-ranked distances for a few queries at a time. Several can share one search for `neighbours`."""

    def __init__(
        self,
        features: Features,
        k1: int = 20,
        k2: int = 6,
        lambda_value: float = 0.3,
        neighbours: Neighbours | None = None,
    ) -> None:
        needed, total = check_reranking(k1, k2, lambda_value), len(features.points)
        self.features, self.share = features, np.float32(lambda_value)
        self.near = near = neighbours or find_neighbours(features, needed)
        sets = sparse.csr_array(_weigh_sets(features.points.numpy(), near, k1, round(k1 / 2)), (total, total))
        closest = near.indices[:, :k2]
        shares = 1 / (closest.shape[1] * sets.sum(1)[closest.ravel()])
        means = sparse.csr_array((shares, closest.ravel(), np.arange(total + 1) * closest.shape[1]), (total, total))
        self.by_query, self.by_member = means[: features.queries] @ sets, (means[features.queries :] @ sets).tocsc()

    def to_gallery(self, rows: slice) -> np.ndarray:
        out = self.features.to_gallery(rows)
        parts = [(matrix.data, matrix.indices, matrix.indptr) for matrix in (self.by_query[rows], self.by_member)]
        _blend(out, 1 / self.near.farthest[rows], self.share, *parts)
        return out


def rerank(query: Any, gallery: Any, k1: int = 20, k2: int = 6, lambda_value: float = 0.3) -> np.ndarray:
    """Features (Q, D) and (G, D), as arrays or tensors, to re-ranked distances (Q, G) in single precision.

    Args:
        k1: The size of the neighbourhoods in which two items must find each other.
        k2: So many nearest items' sets are averaged.
        lambda_value: The share of the original squared distance, scaled by its row's greatest, beside the Jaccard one.
    """
    check_reranking(k1, k2, lambda_value)
    features = Features(query, gallery)
    distances = np.empty((features.queries, features.gallery), np.float32)
    if distances.size:
        reranker = Reranker(features, k1, k2, lambda_value)
        for rows in features.query_chunks():
            distances[rows] = reranker.to_gallery(rows)
    return distances
