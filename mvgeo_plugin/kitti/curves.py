"""The devkit's matching and its 41-point curves. docs/kitti.md states the rules."""

from typing import NamedTuple

import numba
import numpy as np

from .objects import Objects
from .overlaps import covered, overlapping_pairs

POINTS = 41
NEIGHBOURS = {"car": "Van", "pedestrian": "Person_sitting"}


class Level(NamedTuple):
    """A true object counts if its image box is higher than this, and it is no more occluded and truncated."""

    height: float
    occlusion: float
    truncation: float

    def admits(self, truth: Objects) -> np.ndarray:
        heights, (truncation, occlusion) = truth.image_boxes[:, 3] - truth.image_boxes[:, 1], truth.values[:, :2].T
        return (heights > self.height) & (occlusion <= self.occlusion) & (truncation <= self.truncation)


LEVELS = {"easy": Level(40, 0, 0.15), "moderate": Level(25, 1, 0.3), "hard": Level(25, 2, 0.5)}


class Curves(NamedTuple):
    precision: np.ndarray
    similarity: np.ndarray


@numba.njit(cache=True)
def _assign(
    pairs: np.ndarray, preference: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, true_count: int
) -> np.ndarray:
    """At each threshold, each true object in turn takes the free detection that it prefers most, or -1."""
    taken_by = np.full((len(thresholds), true_count), -1)
    for row, threshold in enumerate(thresholds):
        free, pair = scores >= threshold, 0
        while pair < pairs.shape[1]:
            true, best = pairs[0, pair], -1
            while pair < pairs.shape[1] and pairs[0, pair] == true:
                if free[pairs[1, pair]] and (best < 0 or preference[pair] > preference[best]):
                    best = pair
                pair += 1
            if best >= 0:
                taken_by[row, true] = pairs[1, best]
                free[pairs[1, best]] = False
    return taken_by


def _thresholds(scores: np.ndarray, counted: int) -> np.ndarray:
    """The scores of the matches at which the recall comes closest to 0, 1/40, 2/40 and so on."""
    ranks, chosen, target, start = np.arange(len(scores)), [], 0.0, 0
    while start < len(scores):
        rest = ranks[start:]
        reached = ((rest + 2) / counted - target >= target - (rest + 1) / counted) | (rest == len(scores) - 1)
        chosen.append(rest[reached.argmax()])
        start, target = chosen[-1] + 1, target + 1 / (POINTS - 1)
    return np.sort(scores)[::-1][chosen]


def _thresholds_at_recalls(scores: np.ndarray, counted: int) -> np.ndarray:
    """The highest score that reaches each recall. Unlike the devkit's, one may serve several, as few labels need."""
    ranks = (-(-np.arange(POINTS) * counted // (POINTS - 1)) - 1).clip(min=0)
    return np.sort(scores)[::-1][ranks[ranks < len(scores)]]


def _curve(values: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(np.pad(values, (0, POINTS - len(values)))[::-1])[::-1]


def class_curves(
    truth: Objects,
    found: Objects,
    name: str,
    measure: str,
    least_overlap: float,
    levels: dict[str, Level],
    official: bool = True,
) -> dict[str, Curves]:
    """One class's curves at each level, with overlaps in the image ('AP'), from above ('BEV') or in '3D'."""
    regions = truth[truth.named("DontCare")]
    truth = truth[truth.named(name, NEIGHBOURS.get(name.lower(), name))]
    of_class, found_heights = found.named(name), np.abs(found.image_boxes[:, 3] - found.image_boxes[:, 1])
    # A detection that is too low is ignored whatever its class, and can still use up a true object.
    relevant = of_class | (found_heights < max(level.height for level in levels.values()))
    found, of_class, found_heights = found[relevant], of_class[relevant], found_heights[relevant]
    all_pairs, all_overlaps = overlapping_pairs(truth, found, measure, least_overlap)
    excused = covered(regions, found, least_overlap) if measure == "AP" else np.zeros(len(found), bool)
    scores, true_class = np.ascontiguousarray(found.scores), truth.named(name)

    curves = {}
    for title, level in levels.items():
        counted = true_class & level.admits(truth)
        low = found_heights < level.height
        active = (of_class | low)[all_pairs[1]]
        pairs, overlaps = np.ascontiguousarray(all_pairs[:, active]), all_overlaps[active]
        # A last entry answers for the index -1, which stands for no detection.
        judged, penalised = np.append(of_class & ~low, False), np.append(of_class & ~low & ~excused, False)

        (by_score,) = _assign(pairs, scores[pairs[1]], scores, np.array([-np.inf]), len(truth))
        choose = _thresholds if official else _thresholds_at_recalls
        thresholds = choose(scores[by_score[counted & judged[by_score]]], int(counted.sum()))
        taken = _assign(pairs, np.where(low[pairs[1]], 0, overlaps), scores, thresholds, len(truth))
        hits = judged[taken] & counted
        offered = penalised.sum() - np.sort(scores[penalised[:-1]]).searchsorted(thresholds)
        total = np.maximum(hits.sum(1) + offered - penalised[taken].sum(1), 1)
        # The cosine of a difference, from products that need no cosine for each threshold.
        agreement = sum(
            (np.append(wave(found.alphas), 0)[taken] * hits) @ wave(truth.alphas) for wave in (np.cos, np.sin)
        )
        curves[title] = Curves(_curve(hits.sum(1) / total), _curve((hits.sum(1) + agreement) / 2 / total))
    return curves
