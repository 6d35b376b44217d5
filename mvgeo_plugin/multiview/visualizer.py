"""The pictures of `drawing.py` as an MMEngine visualizer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..engine.visualizer import DETECTION, TRUTH, PictureVisualizer
from ..readers.images import read_image
from .drawing import Marks, draw_ground, draw_view, tile
from .structures import MultiViewSample


def draw_sample(
    sample: MultiViewSample, images: Sequence[np.ndarray] | None = None, view_width: int = 480
) -> np.ndarray:
    """The views beside the ground, blue first: labels in green, detections in red.

    Args:
        images: The cameras' images as recorded. By default they are read again.
    """
    marks = [
        Marks(getattr(sample, field).positions.cpu().numpy(), colour, radius)
        for field, colour, radius in (
            ("gt_instances", TRUTH, 8),
            ("ignored_instances", TRUTH, 2),
            ("pred_instances", DETECTION, 4),
        )
        if field in sample
    ]
    images = images or [read_image(path) for path in sample.image_paths]
    views = tile(
        [
            draw_view(image, camera, size, sample.area, marks, view_width)
            for image, camera, size in zip(images, sample.rig, sample.image_sizes, strict=True)
        ]
    )
    heat = (sample.pred_map.cpu().numpy(), sample.grid) if "pred_map" in sample else None
    ground = draw_ground(sample.area, sample.rig, marks, heat, max(len(views), 240))
    return np.hstack([np.pad(views, ((0, len(ground) - len(views)), (0, 0), (0, 0))), ground])


class MultiViewVisualizer(PictureVisualizer):
    """Draws each camera's view beside the ground map.

    Args:
        view_width: Of each view, in pixels.
    """

    def __init__(self, name: str = "visualizer", view_width: int = 480, **common: Any) -> None:
        super().__init__(name, **common)
        self.view_width = view_width

    def draw(self, inputs: Sequence[np.ndarray] | None, sample: MultiViewSample) -> np.ndarray:
        return draw_sample(sample, inputs, self.view_width)
