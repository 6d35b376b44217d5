"""Distances and odds from appearance features."""

from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
from scipy.special import softmax

from .batch import Batch

# The share of boxes whose looks say nothing, as when one person hides another. It bounds the evidence against a pair.
_MISLEADING = 0.05


def similarities(batch: Batch) -> Iterator[tuple[int, slice, slice, np.ndarray]]:
    """For each instant and two cameras with boxes: the instant, both spans within it, and the cosines."""
    assert batch.features is not None
    for instant, edges in enumerate(batch.starts):
        features = batch.features[edges[0] : edges[-1]]
        spans = [slice(low - edges[0], high - edges[0]) for low, high in pairwise(edges) if high > low]
        for one, other in combinations(spans, 2):
            yield instant, one, other, features[one] @ features[other].T


def odds_from_looks(cosines: np.ndarray, temperature: float) -> np.ndarray:
    """The log odds against each pair, beside a partner drawn at random. They are 0 where there is no choice."""
    lifts = np.array([softmax(cosines / temperature, axis) * cosines.shape[axis] for axis in (0, 1)])
    return -np.log(_MISLEADING + (1 - _MISLEADING) * lifts).mean(0)


def appearance_matrices(batch: Batch, temperature: float | None = None) -> np.ndarray:
    """Each instant's matrix of cosine distances, or with a temperature of log odds, flat."""
    flat = np.full(batch.cells[-1], np.inf, np.float32)
    for instant, one, other, cosines in similarities(batch):
        matrix = batch.matrix(flat, instant)
        matrix[one, other] = 1 - cosines if temperature is None else odds_from_looks(cosines, temperature)
        matrix[other, one] = matrix[one, other].T
    return flat
