"""Many instants' boxes in flat arrays, in an order that does not depend on the one they came in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from torch import Tensor

MAX_BOXES = 4096


def _rows(values: Any, what: str) -> np.ndarray:
    rows = np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values, np.float64)
    if rows.size and (rows.ndim != 2 or rows.shape[1] < 2):
        raise ValueError(f"Each camera's {what} must have a row of two or more numbers per box, got shape {rows.shape}")
    return rows


def _joined(arrays: Sequence[np.ndarray], what: str) -> np.ndarray:
    filled = [rows for rows in arrays if rows.size]
    if len(widths := {rows.shape[1] for rows in filled}) > 1:
        raise ValueError(f"All {what} must have one number of columns, got {sorted(widths)}")
    return np.concatenate(filled) if filled else np.empty((0, 2))


def centres_of(boxes: Any) -> np.ndarray:
    return _joined([_rows(boxes, "boxes")], "boxes")[:, :2]


@dataclass
class Batch:
    """N boxes of F instants and K cameras, sorted by instant, camera and place.

    Attributes:
        centres: (N, 2), in pixels.
        cameras: (N,), each box's camera.
        starts: (F, K + 1). Camera k's boxes of instant f are `starts[f, k]` up to `starts[f, k + 1]`.
        cells: (F + 1,), where each instant's square matrix begins in a flat array of them all.
        order: (N,), each box's index as it was given.
        features: (N, D) unit vectors, if there are any.
    """

    centres: np.ndarray
    cameras: np.ndarray
    starts: np.ndarray
    cells: np.ndarray
    order: np.ndarray
    features: np.ndarray | None

    @classmethod
    def of(
        cls, cameras: int, instants: Sequence[Sequence[Any]], features: Sequence[Sequence[Any]] | None = None
    ) -> Self:
        if wrong := {len(views) for views in instants} - {cameras}:
            raise ValueError(f"An instant needs boxes, even none, from each of {cameras} cameras, got {wrong.pop()}")
        views = [_rows(view, "boxes") for views in instants for view in views]
        counts = [len(view) if view.size else 0 for view in views]
        edges = np.cumsum([0, *counts])
        starts = edges[np.arange(len(instants))[:, None] * cameras + np.arange(cameras + 1)]
        sizes = starts[:, -1] - starts[:, 0]
        if sizes.max(initial=0) > MAX_BOXES:
            raise ValueError(f"An instant may have at most {MAX_BOXES} boxes, got {sizes.max()}")
        boxes, slots = _joined(views, "boxes"), np.repeat(np.arange(len(views)), counts)
        if not np.isfinite(boxes[:, :2]).all():
            raise ValueError("A box's centre must be finite")
        vectors = None if features is None else _unit_features(features, counts)
        keys = boxes if vectors is None else np.column_stack([boxes, vectors[:, :2]])
        order = _canonical_order(slots, keys)
        return cls(
            boxes[order, :2],
            slots % cameras,
            starts,
            np.cumsum([0, *sizes**2]),
            order,
            None if vectors is None else vectors[order],
        )

    def matrix(self, flat: np.ndarray, instant: int) -> np.ndarray:
        size = self.starts[instant, -1] - self.starts[instant, 0]
        return flat[self.cells[instant] : self.cells[instant + 1]].reshape(size, size)


def _canonical_order(slots: np.ndarray, keys: np.ndarray) -> np.ndarray:
    # One key sorts several times as fast as all, and mostly settles it.
    merged = slots + np.arctan(keys[:, 0] / 4096) / 4
    order = merged.argsort()
    return order if np.diff(merged[order]).all() else np.lexsort([*keys.T[::-1], slots])


def _unit_features(features: Sequence[Sequence[Any]], counts: list[int]) -> np.ndarray:
    arrays = [_rows(view, "features") for views in features for view in views]
    if [len(rows) for rows in arrays] != counts:
        raise ValueError("The features must have one row for each box")
    vectors = _joined(arrays, "features")
    if not np.isfinite(vectors).all():
        raise ValueError("The features must be finite")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
