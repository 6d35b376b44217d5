"""The prior, fitted to labelled instants by maximum likelihood."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from ..geometry import Camera
from .batch import Batch
from .likelihood import pair_surprises, standing_places
from .mapping import require_above_centres, sight_lines
from .options import Prior
from .scores import true_pairs
from .similarity import odds_from_looks, similarities

_LEAST_PAIRS, _MOST_PAIRS, _MOST_CHOICES = 10, 50_000, 2000
# The floors keep a few tidy labels from making the matcher too sure of itself.
_BOUNDS = {"height_spread": (0.03, 1), "ray_noise_deg": (0.1, 5), "body_noise": (0.02, 1)}


class Evidence(NamedTuple):
    """Attributes:
    lines: (M, 2, 5): for two boxes of one person, the origin and slope of each sight line.
    choices: For two cameras at an instant, the cosines of their boxes' features, and which pairs are true.
    """

    lines: np.ndarray
    choices: list[tuple[np.ndarray, np.ndarray]]


def gather_evidence(
    cameras: Sequence[Camera],
    instants: Sequence[Sequence[Any]],
    person_ids: Sequence[Sequence[Any]],
    features: Sequence[Sequence[Any]] | None = None,
) -> list[Evidence]:
    """Each instant's."""
    require_above_centres(cameras, 0.5)
    batch = Batch.of(len(cameras), instants, features)
    given = [np.asarray(view) for views in person_ids for view in views]
    if [len(view) for view in given] != np.diff(batch.starts).ravel().tolist():
        raise ValueError("The ids must have one number for each box")
    ids = np.concatenate([[], *given])[batch.order]
    pairs = [true_pairs(edges - edges[0], ids[edges[0] : edges[-1]]) + edges[0] for edges in batch.starts]
    lines = np.column_stack(sight_lines(cameras, batch.cameras, batch.centres))
    placed = np.isfinite(lines).all(1)
    evidence = [Evidence(lines[own[placed[own].all(1)]], []) for own in pairs]
    for instant, one, other, cosines in similarities(batch) if features is not None else ():
        own = ids[batch.starts[instant, 0] :]
        evidence[instant].choices.append((cosines, (own[one, None] == own[other]) & (own[other] >= 0)))
    return evidence


def mean_surprise(lines: np.ndarray, prior: Prior) -> float:
    """The negative log likelihood of a true pair."""
    flat = lines.reshape(-1, 5)
    prints, pairs = standing_places(flat[:, :3], flat[:, 3:], prior), np.arange(len(flat)).reshape(-1, 2)
    return float(pair_surprises(prints, pairs, prior.height_spread).mean()) if len(lines) else 0.0


def crossing_heights(lines: np.ndarray) -> np.ndarray:
    """For each pair, twice the height at which its lines come closest: that of its person."""
    floor = lines[..., :2] - lines[..., 3:] * lines[..., 2:3]
    gap, closing = floor[:, 0] - floor[:, 1], lines[:, 1, 3:] - lines[:, 0, 3:]
    return 2 * (gap * closing).sum(1) / (closing**2).sum(1).clip(1e-12)


def _fit_temperature(choices: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    def against(logarithm: float) -> float:
        return sum(odds_from_looks(cosines, np.exp(logarithm))[true].sum() for cosines, true in choices)

    return float(np.exp(minimize_scalar(against, bounds=np.log([1e-3, 10]), options={"xatol": 0.01}).x))


def fit_prior(evidence: Sequence[Evidence], start: Prior) -> Prior:
    """The temperature stays that of `start` unless the evidence has features."""
    lines = np.concatenate([np.empty((0, 2, 5)), *(part.lines for part in evidence)])
    if len(lines) < _LEAST_PAIRS:
        raise ValueError(
            f"Fitting needs {_LEAST_PAIRS} pairs of boxes that have one person id in two cameras, got {len(lines)}"
        )
    lines = lines[:: -(-len(lines) // _MOST_PAIRS)]
    height, tallest = float(np.median(crossing_heights(lines))), min(1.9 * lines[..., 2].min(), 10)
    if not 0.2 < height < tallest:
        raise ValueError(f"By these labels people are {height:.2f} m tall. Check the ids and the calibration.")
    bounds = {"person_height": (0.2, tallest), **_BOUNDS}

    def prior_at(logarithms: np.ndarray) -> Prior:
        return replace(start, **dict(zip(bounds, np.exp(logarithms).round(12).tolist(), strict=True)))

    guess = np.log([height, *(getattr(Prior, name) for name in _BOUNDS)])
    found = minimize(lambda values: mean_surprise(lines, prior_at(values)), guess, bounds=np.log([*bounds.values()]))
    choices = [choice for part in evidence for choice in part.choices]
    if not choices:
        return prior_at(found.x)
    return replace(prior_at(found.x), temperature=_fit_temperature(choices[:: -(-len(choices) // _MOST_CHOICES)]))
