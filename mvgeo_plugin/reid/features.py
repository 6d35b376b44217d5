"""Feature vectors, and the squared distances between them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


def as_array(values: Any) -> np.ndarray:
    if isinstance(values, Tensor):
        # NumPy has no bfloat16.
        return (values.float() if values.dtype == torch.bfloat16 else values).detach().cpu().numpy()
    return np.asarray(values)


class Features:
    """Queries (Q, D) and then gallery items (G, D), as `points` in single precision."""

    def __init__(self, query: Any, gallery: Any) -> None:
        query, gallery = as_array(query), as_array(gallery)
        if query.ndim != 2 or gallery.ndim != 2 or query.shape[1] != gallery.shape[1]:
            raise ValueError(f"Expected features (Q, D) and (G, D), got {query.shape} and {gallery.shape}")
        self.queries, self.gallery = len(query), len(gallery)
        self.points = torch.from_numpy(np.concatenate([query, gallery], dtype=np.float32))
        # Distances stay the same, and round less about the mean.
        self.points -= self.points.mean(0)
        self.squares = torch.linalg.vector_norm(self.points, dim=1).square()
        if not self.squares.isfinite().all():
            raise ValueError("The features hold NaN or infinite values.")

    def distances(self, rows: slice, columns: slice) -> Tensor:
        """Squared, between these of the points. Rounding can leave one a little below 0."""
        sums = self.squares[rows, None] + self.squares[columns]
        return sums.addmm_(self.points[rows], self.points[columns].T, alpha=-2)

    def query_chunks(self) -> list[slice]:
        """Ranges of queries whose distances to the gallery take little memory."""
        size = max(64, 2**22 // max(1, self.gallery))
        return [slice(start, min(start + size, self.queries)) for start in range(0, self.queries, size)]

    def to_gallery(self, rows: slice) -> np.ndarray:
        return self.distances(rows, slice(self.queries, None)).clamp_(min=0).numpy()
