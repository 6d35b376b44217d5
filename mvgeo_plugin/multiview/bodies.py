"""Where a standing person appears in each camera."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..geometry import Camera, PinholeCamera, Rig

# The cuboid from which Wildtrack's and MultiviewX's boxes are made, in metres.
PERSON_WIDTH, PERSON_HEIGHT = 0.32, 1.8
_CORNERS = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * (
    PERSON_WIDTH,
    PERSON_WIDTH,
    PERSON_HEIGHT,
)


def on_ground(positions: np.ndarray, height: float = 0.0) -> np.ndarray:
    """Positions (..., 2) as world points (..., 3)."""
    return np.concatenate([positions, np.full_like(positions[..., :1], height)], -1)


def is_side_view(camera: Camera) -> bool:
    """Whether people stand upright all over the image, so that a box has the feet below and the head above.

    Under a ceiling camera they point away from the middle, and a fisheye bends them wherever it hangs.
    """
    # The image's "down" is within 70 degrees of the world's.
    return isinstance(camera, PinholeCamera) and float(camera.rotation[1, 2]) < -0.34


def body_corners(positions: np.ndarray) -> np.ndarray:
    """The corners (M, 8, 3) of the cuboids of people at positions (M, 2). Every second one is at the top."""
    return on_ground(positions)[:, None] + _CORNERS


def body_boxes(rig: Rig, positions: np.ndarray, image_sizes: Sequence[tuple[int, int]]) -> np.ndarray:
    """The boxes (M, K, 4) of people at positions (M, 2), NaN where a box misses the camera's image.

    As in Wildtrack's labels, a box bounds the cuboid, but in a side view it ends below at the foot point.
    """
    points = np.concatenate([on_ground(positions)[:, None], body_corners(positions)], 1)
    pixels, valid = rig.project(points)
    low, high = pixels.min(2), pixels.max(2)
    upright = pixels[:, :, 0, 1] > pixels[:, :, 2::2, 1].max(2)
    upright &= np.array([is_side_view(camera) for camera in rig])[:, None]
    high[..., 1] = np.where(upright, pixels[:, :, 0, 1], high[..., 1])
    seen = valid.all(2) & (high >= 0).all(-1) & (low < np.array(image_sizes)[:, None]).all(-1)
    return np.where(seen[..., None], np.concatenate([low, high], -1), np.nan).swapaxes(0, 1)
