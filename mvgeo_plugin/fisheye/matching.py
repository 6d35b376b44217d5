"""Matching the boxes of any number of instants, a bounded batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from ..geometry import Camera
from .batch import Batch
from .grouping import group
from .likelihood import locate, odds_against, standing_places
from .mapping import require_above_centres, sight_lines
from .options import PIXEL_DISTANCES, Prior, Rules
from .pixel_distances import pixel_distances
from .similarity import appearance_matrices

# A batch ends at about so many boxes or matrix entries, which keeps its arrays in the processor's cache.
_BATCH_BOXES, _BATCH_CELLS = 8192, 2**20


@dataclass(slots=True)
class Match:
    """Who is who in one instant. Its N boxes count through the K cameras, each camera's in the order given.

    Attributes:
        edges: (K + 1,). Camera k's boxes are `edges[k]` up to `edges[k + 1]`.
        people: (N,), each box's person, from 0.
        partners: (N, K), each box's partner in each camera, or -1.
        positions: (P, 2), where each person stands, in metres. NaN for a box beyond the horizon.
    """

    edges: np.ndarray
    people: np.ndarray
    partners: np.ndarray
    positions: np.ndarray
    _sorted_distances: np.ndarray
    _ranks: np.ndarray

    @property
    def count(self) -> int:
        return len(self.positions)

    @property
    def identities(self) -> list[np.ndarray]:
        """`people`, camera by camera."""
        return np.split(self.people, self.edges[1:-1])

    @property
    def distances(self) -> np.ndarray:
        """(N, N), from each box as the query. Infinite within a camera, and for a pair that cannot match."""
        return self._sorted_distances.reshape(len(self._ranks), len(self._ranks))[self._ranks][:, self._ranks]

    def pairs(self, one: int, other: int) -> np.ndarray:
        """(M, 2): the matches between two cameras, as indices into each one's boxes."""
        found = self.partners[self.edges[one] : self.edges[one + 1], other]
        return np.column_stack([np.flatnonzero(found >= 0), found[found >= 0] - self.edges[other]])


def _distances(cameras: Sequence[Camera], batch: Batch, prior: Prior, rules: Rules) -> tuple[np.ndarray, ...]:
    """The flat matrices, the same with rejected pairs at infinity, and the boxes' standing places."""
    origins, slopes = sight_lines(cameras, batch.cameras, batch.centres)
    prints = standing_places(origins, slopes, prior)

    def odds() -> np.ndarray:
        return odds_against(prints, batch.starts, batch.cells, prior.height_spread, rules.stray_density)

    if rules.distance in PIXEL_DISTANCES:
        heights = rules.heights(prior)
        flat = pixel_distances(cameras, batch, origins, slopes, rules.distance, heights, rules.both_directions)
    elif rules.distance == "appearance":
        flat = appearance_matrices(batch)
    else:
        flat = odds() + appearance_matrices(batch, prior.temperature) if rules.distance == "fusion" else odds()
    if not rules.reject or rules.is_joint:
        return flat, flat, prints
    return flat, np.where((flat if rules.gives_odds else odds()) < 0, flat, np.float32(np.inf)), prints


def _match_batch(cameras: Sequence[Camera], batch: Batch, prior: Prior, rules: Rules) -> Iterator[Match]:
    flat, allowed, prints = _distances(cameras, batch, prior, rules)
    pairwise, optimal = not (rules.is_joint and rules.reject), rules.assignment == "optimal"
    partners, leaders = group(allowed, batch.starts, batch.cells, rules.is_joint, pairwise, optimal)

    firsts = np.repeat(batch.starts[:, 0], batch.starts[:, -1] - batch.starts[:, 0])
    people_before = np.concatenate([[0], np.cumsum(leaders + firsts == np.arange(len(leaders)))])
    people = people_before[leaders + firsts]
    positions = locate(prints, people, people_before[-1], prior.height_spread)

    ranks = np.empty_like(batch.order)
    ranks[batch.order] = np.arange(len(ranks))
    given = batch.order - firsts
    partners = np.where(partners < 0, -1, given[partners + firsts[:, None]])[ranks]
    people, ranks = (people - people_before[firsts])[ranks], ranks - firsts
    bounds = [*batch.starts[:, 0].tolist(), len(ranks)]
    counted, cells = people_before[bounds].tolist(), batch.cells.tolist()
    for index, edges in enumerate(batch.starts - batch.starts[:, :1]):
        own = slice(bounds[index], bounds[index + 1])
        places, matrix = positions[counted[index] : counted[index + 1]], flat[cells[index] : cells[index + 1]]
        yield Match(edges, people[own], partners[own], places, matrix, ranks[own])


def _batches(cameras: int, instants: Iterable[Sequence[Any]], features: Iterable[Any] | None) -> Iterator[Batch]:
    waiting: list[tuple[Sequence[Any], Any]] = []
    boxes = cells = 0

    def batch() -> Batch:
        views, vectors = zip(*waiting, strict=True)
        return Batch.of(cameras, views, None if features is None else vectors)

    for views, vectors in zip(instants, repeat(None) if features is None else features, strict=features is not None):
        waiting.append((views, vectors))
        size = sum(map(len, views))
        boxes, cells = boxes + size + cameras, cells + size * size
        if boxes >= _BATCH_BOXES or cells >= _BATCH_CELLS:
            yield batch()
            waiting, boxes, cells = [], 0, 0
    if waiting:
        yield batch()


def match_instants(
    cameras: Sequence[Camera],
    instants: Iterable[Sequence[Any]],
    features: Iterable[Sequence[Any]] | None,
    prior: Prior,
    rules: Rules,
) -> Iterator[Match]:
    if not len(cameras):
        raise ValueError("Matching needs at least one camera")
    if rules.needs_features and features is None:
        raise ValueError(f"distance={rules.distance!r} needs each box's features")
    require_above_centres(cameras, rules.heights(prior).max())
    batches = _batches(len(cameras), instants, features if rules.needs_features else None)
    return (match for batch in batches for match in _match_batch(cameras, batch, prior, rules))
