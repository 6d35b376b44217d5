"""Where a box's person stands, and appears in another camera, given the person's height."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..geometry import Camera
from .batch import centres_of


def require_above_centres(cameras: Sequence[Camera], tallest: float) -> None:
    """A head may be higher than a camera. A body's middle may not: the camera would have to look up at it."""
    for camera in cameras:
        height = float(camera.centre[2])
        if height <= tallest / 2:
            raise ValueError(
                f"{camera} is not above the middle of a person of {tallest:g} m. Matching needs cameras with poses in "
                "metres, over a floor at z = 0, with z up."
            )
        if height > 100:
            raise ValueError(f"{camera} hangs {height:g} m high. Is the calibration's unit right?")


def sight_lines(cameras: Sequence[Camera], indices: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ray through each of the pixels (N, 2) of these cameras (N,).

    Returns:
        Its origin (N, 3), and its slope (N, 2): how x and y change with z. That is NaN for a ray that does not go
        down, or a pixel outside the lens.
    """
    slopes = np.empty((len(pixels), 2))
    for index, camera in enumerate(cameras):
        own = np.flatnonzero(indices == index)
        rays, valid = camera.lift(pixels[own])
        slopes[own] = rays[:, :2] / np.where(valid & (rays[:, 2] < -1e-6), rays[:, 2], np.nan)[:, None]
    return np.array([camera.centre.tolist() for camera in cameras])[indices], slopes


def project_along(target: Camera, origins: np.ndarray, slopes: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The target's pixels (N, H, 2) of people of these heights (H,) on the sight lines. NaN where there is none."""
    # The boxes lie along the last axis, which is long, so that NumPy's loops are quick.
    levels, along = (heights / 2).astype(slopes.dtype)[:, None], slopes.T.copy()[:, None]
    points = np.empty((3, len(heights), len(slopes)), slopes.dtype)
    np.multiply(along, levels, out=points[:2])
    points[:2] += (origins.T[:2, None] - along * origins[:, 2]).astype(slopes.dtype, order="C")
    points[2] = levels
    projected, valid = target.project(torch.from_numpy(points).movedim(0, -1))
    pixels = projected.detach().numpy()
    if not valid.numpy().all():
        pixels[~valid.numpy()] = np.nan
    return pixels.swapaxes(0, 1)


def map_between(source: Camera, target: Camera, centres: Any, heights: Any = 1.70) -> np.ndarray:
    """Boxes (N, 2 or more) in one camera to their centres in the other, (N, H, 2), for people of H heights in metres.

    A centre beyond the horizon, or a point that the target's lens cannot see, gives NaN.
    """
    pixels, tried = centres_of(centres), np.array(heights, np.float64).reshape(-1)
    require_above_centres([source], tried.max())
    return project_along(target, *sight_lines([source], np.zeros(len(pixels), int), pixels), tried)
