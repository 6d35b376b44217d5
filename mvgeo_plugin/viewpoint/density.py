"""Gaussian kernel density estimates for several groups of samples at once."""

import numpy as np
from scipy import sparse

_CACHED_VALUES = 2**18


class KernelSums:
    """Args:
    points: (M, D), in units of the bandwidth.
    groups: (M,), from 0 to `count` - 1.
    drives: (M,). A query gets nothing from the samples of its own drive.
    """

    def __init__(self, points: np.ndarray, groups: np.ndarray, count: int, drives: np.ndarray) -> None:
        self.middle, self.drives = points.mean(0), drives
        centred = points - self.middle
        # A product with (query, 1) gives each kernel's logarithm, but for a term that all of a query's share.
        self.points = np.column_stack([centred, -0.5 * (centred**2).sum(1)]).astype(np.float32)
        self.members = sparse.csr_array(
            (np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))), (count, len(groups))
        )

    def __call__(self, queries: np.ndarray, drives: np.ndarray) -> np.ndarray:
        """Each group's share (N, count) of the kernels at each query."""
        extended = np.column_stack([queries - self.middle, np.ones(len(queries))]).astype(np.float32)
        sums, size = np.empty((len(queries), self.members.shape[0])), max(32, _CACHED_VALUES // len(self.points))
        known = np.isin(drives, self.drives)
        for start in range(0, len(queries), size):
            rows = slice(start, start + size)
            logs = self.points @ extended[rows].T
            if known[rows].any():
                logs[self.drives[:, None] == drives[rows]] = -1e30
            logs -= logs.max(0)
            # Far smaller values would be denormal, and slow.
            sums[rows] = (self.members @ np.exp(np.maximum(logs, -60, out=logs), out=logs)).T
        return sums / sums.sum(1, keepdims=True)
