"""Viewpoint bins, elongations, and MPPE. An angle is KITTI's alpha, and bin 0 is centred on 0."""

import numpy as np

from ..kitti.objects import NO_ANGLE


def elongation_count(bins: int) -> int:
    return (bins + 1) // 2


def _classes(alphas: np.ndarray, count: int, period: float) -> np.ndarray:
    return np.where(alphas == NO_ANGLE, -1, np.floor(alphas / period * count + 0.5).astype(int) % count)


def viewpoint_of(alphas: np.ndarray, bins: int) -> np.ndarray:
    """Or -1 where there is no angle.

    Example:
        >>> viewpoint_of(np.array([0.3, 0.5, -1.6, 3.1, -10]), 8).tolist()
        [0, 1, 6, 4, -1]
    """
    return _classes(alphas, bins, 2 * np.pi)


def elongation_of(alphas: np.ndarray, bins: int) -> np.ndarray:
    """Opposite directions share one. With an even number of bins, it is the bin modulo half that number."""
    return _classes(alphas, elongation_count(bins), np.pi)


def confusion(true: np.ndarray, found: np.ndarray, count: int) -> np.ndarray:
    """Counts as (true class, found class)."""
    return np.bincount(true * count + found, minlength=count * count).reshape(count, count)


def mppe(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The mean share of right answers over the classes (..., K) that occur, from 0 to 1."""
    return (hits / np.where(totals > 0, totals, 1)).sum(-1) / (totals > 0).sum(-1).clip(min=1)
