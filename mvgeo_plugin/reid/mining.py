"""Choosing each anchor's positive from its row of GMS counts."""

import numpy as np

RULES = ("min", "mean", "max")


def mine_positives(counts: np.ndarray, rule: str = "mean", min_matches: int = 10) -> np.ndarray:
    """For each row of (n, n), the related image whose count is nearest a threshold, or -1 if none is related.

    The threshold is `min_matches`, the mean of the row's counts above 0, or their greatest. The first wins a tie.

    Example:
        >>> counts = np.array([[0, 12, 40, 90], [12, 0, 0, 0], [40, 0, 0, 0], [90, 0, 0, 0]])
        >>> [int(mine_positives(counts, rule)[0]) for rule in RULES]
        [1, 2, 3]
    """
    related = counts > 0
    thresholds = {
        "min": min_matches,
        "mean": counts.sum(1, keepdims=True) / related.sum(1, keepdims=True).clip(min=1),
        "max": counts.max(1, keepdims=True),
    }
    nearest = np.where(related, np.abs(counts - thresholds[rule]), np.inf).argmin(1)
    return np.where(related.any(1), nearest, -1)
