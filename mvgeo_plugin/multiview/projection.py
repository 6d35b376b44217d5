"""Carrying image features to the ground."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModule
from torch import Tensor

from ..geometry import Camera, GroundGrid, in_image
from ..geometry.arrays import as_float_tensor
from ..geometry.cameras import resizing
from ..geometry.sampling import SamplingTable
from .structures import GroundViews, MultiViewSample

# About 600 MB of tables. The cameras of the sample at hand are kept in any case.
_MAX_CACHED_POINTS = 2**23


def feature_affines(sample: MultiViewSample, feature_size: Sequence[int]) -> np.ndarray:
    """(K, 2, 3), from each camera's calibrated pixels to a feature map of this (width, height)."""
    to_features = resizing(sample.input_size, feature_size)[:2]
    affines = to_features[:, :2] @ sample.affines
    affines[..., 2] += to_features[:, 2]
    return affines


def transform_points(affines: Any, points: Tensor) -> Tensor:
    """Applies affines (..., 2, 3) to points (..., 2), with no matrix product for autocast to round."""
    matrices = as_float_tensor(affines).to(points)
    return matrices[..., 0] * points[..., :1] + matrices[..., 1] * points[..., 1:] + matrices[..., 2]


@dataclass
class _CameraView:
    """Where one camera shows a grid's points, and the table for its latest affine and feature size."""

    pixels: Tensor
    seen: Tensor
    table_key: tuple[Any, ...] = ()
    table: SamplingTable | None = None


class GroundProjector(BaseModule):
    """Gives each ground cell the features that each camera shows at several heights above it.

    It samples through the camera's whole model, distortion included. For a fixed rig the geometry is worked
    out once; under augmentation, only the affine step is redone.

    Args:
        heights: In metres. The output has the input's channels for each of them.
    """

    layered = False

    def __init__(self, heights: Sequence[float] = (0.0,)) -> None:
        super().__init__()
        if not len(heights):
            raise ValueError("heights is empty")
        self.heights = tuple(float(height) for height in heights)
        self._views: OrderedDict[tuple[Any, ...], _CameraView] = OrderedDict()

    def forward(self, features: Tensor, sample: MultiViewSample, grid: GroundGrid) -> GroundViews:
        """Takes one sample's features (K, C, h, w)."""
        return self._warp(features.permute(0, 2, 3, 1), sample, grid)

    def _warp(self, features: Tensor, sample: MultiViewSample, grid: GroundGrid) -> GroundViews:
        """Takes (K, h, w, C), or (K, h, w, Z, C) if `layered`."""
        size = (features.shape[2], features.shape[1])
        maps, seen = [], []
        for view, camera, image_size, affine in zip(
            as_float_tensor(features),
            sample.rig,
            sample.image_sizes,
            feature_affines(sample, size),
            strict=True,
        ):
            table = self._table(self._view(camera, image_size, grid, features.device), affine, size)
            maps.append(table(view.contiguous().flatten(0, -2)).flatten(2)[None].permute(0, 3, 1, 2))
            seen.append(table.seen.permute(2, 0, 1))
        self._forget_old_views(keep=len(sample.rig))
        return GroundViews(maps, seen, sample.camera_ids, grid, sample.get("rig_size"))

    def _view(self, camera: Camera, image_size: tuple[int, int], grid: GroundGrid, device: torch.device) -> _CameraView:
        key = (camera.key, tuple(image_size), grid, device)
        if key not in self._views:
            with torch.inference_mode(False), torch.no_grad():
                pixels, valid = camera.project(grid.points(self.heights, device))
                self._views[key] = _CameraView(pixels.float(), valid & in_image(pixels, image_size))
        self._views.move_to_end(key)
        return self._views[key]

    def _table(self, view: _CameraView, affine: np.ndarray, size: tuple[int, int]) -> SamplingTable:
        key = (affine.tobytes(), size)
        if view.table is None or view.table_key != key:
            with torch.inference_mode(False):
                points = transform_points(affine, view.pixels)
                view.table = SamplingTable(points, view.seen & in_image(points, size), size, self.layered)
            view.table_key = key
        return view.table

    def _forget_old_views(self, keep: int) -> None:
        points = sum(view.seen.numel() for view in self._views.values())
        while points > _MAX_CACHED_POINTS and len(self._views) > keep:
            points -= self._views.popitem(last=False)[1].seen.numel()
