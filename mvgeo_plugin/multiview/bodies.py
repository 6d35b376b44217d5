"""Where a standing person appears in each camera."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ..geometry import Rig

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


def body_boxes(rig: Rig, positions: np.ndarray, image_sizes: Sequence[tuple[int, int]]) -> np.ndarray:
    """The boxes (M, K, 4) of people at positions (M, 2), NaN where a box misses the camera's image.

    As in Wildtrack's labels, a box bounds the cuboid, but ends below at the foot point.
    """
    points = on_ground(positions)[:, None] + np.concatenate([np.zeros((1, 3)), _CORNERS])
    pixels, valid = rig.project(points)
    low, high = pixels.min(2), pixels.max(2)
    upright = pixels[:, :, 0, 1] > pixels[:, :, 2::2, 1].max(2)
    high[..., 1] = np.where(upright, pixels[:, :, 0, 1], high[..., 1])
    seen = valid.all(2) & (high >= 0).all(-1) & (low < np.array(image_sizes)[:, None]).all(-1)
    return np.where(seen[..., None], np.concatenate([low, high], -1), np.nan).swapaxes(0, 1)
