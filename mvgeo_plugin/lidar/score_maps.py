"""A head's scores in one view, and their picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from ..engine.visualizer import put_text
from ..geometry.boxes import footprints, rectangle_corners
from .grids import Grid, to_hcs

_BOTTOM = [(0, 1), (1, 2), (2, 3), (3, 0)]
_EDGES = _BOTTOM + [(first + 4, second + 4) for first, second in _BOTTOM] + [(index, index + 4) for index in range(4)]


@dataclass(frozen=True)
class ScoreMap:
    """Attributes:
    scores: The best of each cell, as (azimuth, radius) from above, or (azimuth, elevation) in the range view.
    stride: The grid's bins along a cell.
    """

    scores: Tensor
    grid: Grid
    stride: int
    from_above: bool

    def _edge_cells(self, boxes: np.ndarray) -> np.ndarray:
        """The boxes' edges, which are curves here, as (curves, points, 2) in cells of the map."""
        corners = np.tile(rectangle_corners(footprints(boxes)), (1, 2, 1))
        heights = boxes[:, 2:3] + boxes[:, 5:6] * np.repeat([0, 1], 4)
        ends = np.dstack([corners, heights])[:, _BOTTOM if self.from_above else _EDGES].reshape(-1, 2, 3)
        xyz = torch.from_numpy(np.linspace(ends[:, 0], ends[:, 1], 9, axis=1).reshape(-1, 3).T)
        places = self.grid.locate(xyz, to_hcs(xyz))[0][[1, 0 if self.from_above else 2]]
        return places.T.numpy().reshape(-1, 9, 2) / self.stride

    def draw(self, boxes: Sequence[tuple[np.ndarray, tuple[int, int, int]]], width: int) -> np.ndarray:
        """As the sensor looks out: the azimuth grows to the left, and the radius or elevation upwards."""
        size = np.array([width, width // (3 if self.from_above else 5)])
        levels = (255 * self.scores.T.flip(0, 1).cpu().numpy()).astype(np.uint8)
        levels = cv2.resize(levels, size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)
        picture = cv2.applyColorMap(levels, cv2.COLORMAP_BONE)
        for group, colour in boxes:
            curves = size * (1 - self._edge_cells(group) / self.scores.shape) - 0.5
            segments = np.stack([curves[:, :-1], curves[:, 1:]], 2).reshape(-1, 2, 2)
            # A segment across the seam would run through the whole picture.
            segments = segments[np.abs(segments[:, 0, 0] - segments[:, 1, 0]) < width / 2]
            cv2.polylines(
                picture, list(segments.clip(-1e5, 1e5).round().astype(np.int32)), False, colour, 1, cv2.LINE_AA
            )
        cv2.line(picture, (0, 0), (width, 0), (110, 110, 110))
        put_text(picture, "scores from above" if self.from_above else "scores in the range view", (6, 16))
        return picture
