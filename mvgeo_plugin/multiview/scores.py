"""MODA, MODP, precision, recall and F1 of positions on the ground."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..geometry.arrays import as_float_tensor


def match_positions(detections: np.ndarray, truth: np.ndarray, threshold: float) -> tuple[np.ndarray, ...]:
    """Pairs positions (n, 2) one to one: the most pairs closer than `threshold`, then the least distance.

    Returns:
        The pairs' indices into `detections`, their indices into `truth`, and their distances.
    """
    distances = cdist(detections, truth)
    # The margin keeps a distance of exactly the threshold out, in whatever unit it was rounded.
    close = distances < threshold * (1 - 1e-9)
    forbidden = threshold * (min(distances.shape) + 1)
    found, people = linear_sum_assignment(np.where(close, distances, forbidden))
    found, people = found[close[found, people]], people[close[found, people]]
    return found, people, distances[found, people]


def score_frames(frames: Iterable[tuple[np.ndarray, np.ndarray]], threshold: float) -> dict[str, float]:
    """The scores, in percent, of each frame's (detections, truth)."""
    if not 0 < threshold < math.inf:
        raise ValueError(f"threshold must be a positive distance, got {threshold}")
    detected = people = matched = 0
    closeness = 0.0
    for detections, truth in frames:
        *_, distances = match_positions(detections, truth, threshold)
        detected, people, matched = detected + len(detections), people + len(truth), matched + len(distances)
        closeness += float((1 - distances / threshold).sum())

    def percent(part: float, whole: int) -> float:
        # Finding nobody where there is nobody is perfect; any other empty ratio is 0.
        return 100 * part / whole if whole else 100.0 * (detected == people == 0)

    return {
        "moda": 100 - 100 * (detected + people - 2 * matched) / max(people, 1),
        "modp": percent(closeness, matched),
        "precision": percent(matched, detected),
        "recall": percent(matched, people),
        "f1": percent(2 * matched, detected + people),
    }


def _by_frame(values: Any, what: str) -> dict[float, np.ndarray]:
    rows = as_float_tensor(values).detach().cpu().double().numpy()
    if not rows.size:
        return {}
    if rows.ndim != 2 or rows.shape[1] != 3:
        raise ValueError(f"{what} must be rows of (frame, x, y), got shape {rows.shape}")
    if not np.isfinite(rows).all():
        raise ValueError(f"{what} has a NaN or infinite value in row {np.isfinite(rows).all(1).argmin()}")
    rows = rows[rows[:, 0].argsort(kind="stable")]
    frames, starts = np.unique(rows[:, 0], return_index=True)
    return dict(zip(frames.tolist(), np.split(rows[:, 1:], starts[1:]), strict=True))


def localization_scores(detections: Any, truth: Any, threshold: float = 0.5) -> dict[str, float]:
    """Scores detections against the truth. Every frame that occurs in either one counts.

    Args:
        detections: Rows of (frame, x, y).
        truth: Rows of (frame, x, y), of the test frames alone.
        threshold: A pair matches below this distance, in the positions' unit.

    Returns:
        `moda` (which can be negative), `modp`, `precision`, `recall` and `f1`, in percent.

    Example:
        >>> localization_scores([[0, 1.0, 1.25]], [[0, 1.0, 1.0], [1, 4.0, 4.0]], 0.5)["moda"]
        50.0
    """
    found, people = _by_frame(detections, "detections"), _by_frame(truth, "truth")
    nobody = np.empty((0, 2))
    frames = sorted(found.keys() | people.keys())
    return score_frames(((found.get(frame, nobody), people.get(frame, nobody)) for frame in frames), threshold)
