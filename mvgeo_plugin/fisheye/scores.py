"""QMS, mAP and the count's error, pooled over instants and pairs of cameras."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .matching import Match


def true_pairs(edges: np.ndarray, person_ids: np.ndarray) -> np.ndarray:
    """(M, 2): an instant's boxes of one person, the earlier camera's first. A negative id is no one's."""
    if len(person_ids) != edges[-1]:
        raise ValueError(f"There are {edges[-1]} boxes, but {len(person_ids)} ids")
    one, other = np.nonzero((person_ids[:, None] == person_ids) & (person_ids >= 0))
    pairs = np.column_stack([one, other])[one < other]
    cameras = np.searchsorted(edges, pairs, "right")
    if (twice := cameras[:, 0] == cameras[:, 1]).any():
        raise ValueError(f"Person {person_ids[pairs[twice][0, 0]]} has two boxes in one camera")
    return pairs


def tally(match: Match, person_ids: np.ndarray) -> np.ndarray:
    """An instant's true pairs, right matches, matches, summed precisions, count error and people."""
    queries, truths = true_pairs(match.edges, person_ids).T
    cameras = np.searchsorted(match.edges, np.arange(len(person_ids)), "right") - 1
    rows = match.distances[queries]
    own = rows[np.arange(len(queries)), truths]
    # A tie counts against the true partner, so that the boxes' order does not matter.
    ranks = ((rows <= own[:, None]) & (cameras == cameras[truths, None])).sum(1)
    right = match.partners[queries, cameras[truths]] == truths
    labelled = person_ids >= 0
    made = ((match.partners >= 0) & (labelled[:, None] | labelled[match.partners])).sum() / 2
    # With a box that has no id, the true count is not known.
    people = len(set(person_ids.tolist())) if labelled.all() else 0
    error = abs(match.count - people) if people else 0
    return np.array([len(queries), right.sum(), made, (np.isfinite(own) / ranks).sum(), error, people])


def pooled_scores(tallies: Iterable[np.ndarray]) -> dict[str, float]:
    pairs, right, made, precisions, error, people = sum(tallies, np.zeros(6)).tolist()
    shares = {
        "QMS": (right, pairs),
        "mAP": (precisions, pairs),
        "precision": (right, made),
        "count_error": (error, people),
    }
    return {name: 100 * part / whole if whole else float("nan") for name, (part, whole) in shares.items()}


def matching_scores(matches: Iterable[Match], person_ids: Iterable[Sequence[Any]]) -> dict[str, float]:
    """`QMS`, `mAP`, `precision` and `count_error` in percent; NaN for one with nothing to count.

    Args:
        person_ids: For each instant and camera, the true person of each box, as whole numbers. -1 is unknown.
    """
    return pooled_scores(tally(match, np.concatenate(ids)) for match, ids in zip(matches, person_ids, strict=True))
