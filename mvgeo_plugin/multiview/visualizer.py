"""The pictures of `drawing.py` as an MMEngine visualizer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.visualization import Visualizer

from ..files import PathLike, atomic_path
from .drawing import DETECTION, TRUTH, Marks, draw_ground, draw_view, tile
from .images import read_image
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


class MultiViewVisualizer(Visualizer):
    """Draws each camera's view beside the ground map.

    Args:
        view_width: Of each view, in pixels.
    """

    def __init__(
        self,
        name: str = "visualizer",
        vis_backends: Any = None,
        save_dir: str | None = None,
        view_width: int = 480,
    ) -> None:
        super().__init__(name, vis_backends=vis_backends, save_dir=save_dir)
        self.view_width = view_width

    def add_datasample(
        self,
        name: str,
        image: Sequence[np.ndarray] | None,
        data_sample: MultiViewSample,
        show: bool = False,
        wait_time: float = 0,
        out_file: PathLike | None = None,
        step: int = 0,
    ) -> None:
        """Shows the picture, or writes it to `out_file`, or else hands it to the backends."""
        picture = draw_sample(data_sample, image, self.view_width)
        if show:
            self.show(picture[..., ::-1], win_name=name, wait_time=wait_time)
        if out_file:
            with atomic_path(out_file) as partial:
                cv2.imencode(Path(out_file).suffix, picture)[1].tofile(partial)
        elif not show:
            self.add_image(name, np.ascontiguousarray(picture[..., ::-1]), step)
