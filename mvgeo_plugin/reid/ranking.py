"""mAP, CMC and mINP, without sorting the gallery."""

from typing import Any

import numba
import numpy as np

from .features import as_array

JUNK = -1
_RANKS = (1, 5, 10)


@numba.njit(cache=True, nogil=True)
def _score_queries(distances: np.ndarray, labels: Any, by_identity: np.ndarray, spans: np.ndarray) -> np.ndarray:
    query_cameras, gallery_cameras, junk = labels
    scores, rivals = np.full((len(distances), 3), np.nan), np.empty(distances.shape[1] + 1, np.int32)
    wrong = ~junk
    for query, row in enumerate(distances):
        own = by_identity[spans[0, query] : spans[1, query]]
        matches = own[(gallery_cameras[own] != query_cameras[query]) & ~junk[own]]
        if not len(matches):
            continue
        matches = matches[np.argsort(row[matches], kind="mergesort")]
        # Only wrong items that come before the last match count, each against the matches that it precedes.
        limits, before, count = row[matches], np.zeros(len(matches) + 1), 0
        wrong[own] = False
        for item in range(len(row)):
            rivals[count] = item
            count += (row[item] <= limits[-1]) & wrong[item]
        wrong[own] = ~junk[own]
        for item in rivals[:count]:
            place, size, distance = 0, len(limits), row[item]
            while size > 1:  # A search without branches, which would be mispredicted half of the time.
                place += (size >> 1) * (limits[place + (size >> 1) - 1] < distance)
                size -= size >> 1
            while place < len(limits) and limits[place] == distance and matches[place] < item:
                place += 1
            before[place] += 1
        found = np.arange(1, len(matches) + 1)
        ranks = found + before[:-1].cumsum()
        scores[query] = (found / ranks).mean(), ranks[0], len(matches) / ranks[-1]
    return scores


def _codes(query: Any, gallery: Any, shape: tuple[int, ...], what: str) -> tuple[np.ndarray, np.ndarray]:
    query, gallery = as_array(query), as_array(gallery)
    if (*query.shape, *gallery.shape) != shape or query.ndim != 1:
        raise ValueError(f"Distances {shape} do not fit {query.shape} and {gallery.shape} {what}")
    codes = np.unique(np.concatenate([query, gallery]), return_inverse=True)[1]
    return codes[: len(query)], codes[len(query) :]


def score_queries(
    distances: Any, query_ids: Any, gallery_ids: Any, query_cameras: Any = None, gallery_cameras: Any = None
) -> np.ndarray:
    """For each query its AP, its first match's rank, and its INP; or NaN if it has no match."""
    distances = as_array(distances)
    distances = np.ascontiguousarray(distances, np.promote_types(distances.dtype, np.float32))
    queries, gallery = _codes(query_ids, gallery_ids, distances.shape, "identities")
    if query_cameras is None and gallery_cameras is None:
        query_cameras, gallery_cameras = np.zeros(len(queries)), np.ones(len(gallery))
    cameras = _codes(query_cameras, gallery_cameras, distances.shape, "cameras")
    if np.isnan(distances.max(initial=0)):
        raise ValueError("The distances hold NaN.")
    identities = as_array(gallery_ids)
    junk = identities == (str(JUNK) if identities.dtype.kind == "U" else JUNK)
    by_identity = gallery.argsort(kind="stable")
    spans = np.stack([np.searchsorted(gallery[by_identity], queries, side) for side in ("left", "right")])
    return _score_queries(distances, (*cameras, junk), by_identity, spans)


def mean_scores(per_query: np.ndarray) -> dict[str, float]:
    precision, first, inverse_penalty = per_query[~np.isnan(per_query[:, 0])].T
    if not len(first):
        raise ValueError(
            "No query has a match in the gallery, so there is no score. A match has the query's identity and another "
            "camera. Check that identities recur; for images from a single camera, give no cameras."
        )
    scores = {"mAP": precision, **{f"rank{rank}": first <= rank for rank in _RANKS}, "mINP": inverse_penalty}
    return {name: 100 * float(values.mean()) for name, values in scores.items()}


def ranking_scores(
    distances: Any, query_ids: Any, gallery_ids: Any, query_cameras: Any = None, gallery_cameras: Any = None
) -> dict[str, float]:
    """`mAP`, `rank1`, `rank5`, `rank10` and `mINP` of distances (Q, G), in percent.

    A query's ranking leaves out the items with both its identity and its camera, and junk, whose identity is -1.
    A query with no match left is skipped. Of equal distances, the earlier item comes first.

    Example:
        >>> ranking_scores([[0.1, 0.2, 0.3, 0.4]], [7], [7, -1, 8, 7], [1], [1, 2, 2, 2])
        {'mAP': 50.0, 'rank1': 0.0, 'rank5': 100.0, 'rank10': 100.0, 'mINP': 50.0}
    """
    return mean_scores(score_queries(distances, query_ids, gallery_ids, query_cameras, gallery_cameras))
