"""What our visualizers share. They draw with OpenCV, so colours are blue, green, red."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmengine.visualization import Visualizer

from ..files import PathLike, atomic_path

TRUTH, DETECTION = (90, 220, 60), (60, 90, 255)


def put_text(
    image: np.ndarray, text: str, place: Iterable[float], colour: tuple[int, int, int] = (255, 255, 255)
) -> None:
    """Writes with a dark outline, from this lower left corner."""
    corner = [round(value) for value in place]
    for ink, thickness in (((0, 0, 0), 3), (colour, 1)):
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.42, ink, thickness, cv2.LINE_AA)


def sample_name(sample: Any) -> str:
    """What a sample's picture is called."""
    return getattr(sample, "name", None) or Path(sample.get("lidar_path") or sample.img_path).stem


class PictureVisualizer(Visualizer):
    """Makes one picture of a sample, and shows it, writes it, or else hands it to the backends."""

    def draw(self, inputs: Any, sample: Any) -> np.ndarray:
        """`inputs` are the sample's images or points, or None if they are to be read again."""
        raise NotImplementedError

    def get_image(self) -> np.ndarray:
        """The last picture, in red, green and blue."""
        return self.picture[..., ::-1]

    def add_datasample(
        self,
        name: str,
        inputs: Any,
        data_sample: Any,
        show: bool = False,
        wait_time: float = 0,
        out_file: PathLike | None = None,
        step: int = 0,
    ) -> None:
        picture = self.draw(inputs, data_sample)
        self.picture = picture
        if show:
            self.show(picture[..., ::-1], win_name=name, wait_time=wait_time)
        if out_file:
            with atomic_path(out_file) as partial:
                cv2.imencode(Path(out_file).suffix, picture)[1].tofile(partial)
        elif not show:
            self.add_image(name, np.ascontiguousarray(picture[..., ::-1]), step)


class BoxVisualizer(PictureVisualizer):
    """Args:
    score_threshold: Weaker detections are not drawn.
    """

    def __init__(self, name: str = "visualizer", score_threshold: float = 0.3, **common: Any) -> None:
        super().__init__(name, **common)
        self.score_threshold = score_threshold

    def add_datasample(self, name: str, inputs: Any, data_sample: Any, *common: Any, **options: Any) -> None:
        """Also takes the options with which the inferencers of mmdet and mmdet3d call a visualizer."""
        own = self.score_threshold
        asked = options.pop("pred_score_thr", own)
        self.score_threshold = asked if options.pop("draw_pred", True) else np.inf
        for key in ("draw_gt", "vis_task"):
            options.pop(key, None)
        if path := options.pop("o3d_save_path", None):
            options["out_file"] = path
        try:
            super().add_datasample(name, inputs, data_sample, *common, **options)
        finally:
            self.score_threshold = own
