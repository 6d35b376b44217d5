"""Boxes with heading arrows, and their matched proposals."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmdet.structures.bbox import get_box_tensor

from ..engine.visualizer import DETECTION, TRUTH, BoxVisualizer, put_text
from ..kitti.objects import NO_ANGLE
from ..readers.images import read_image
from .bins import elongation_count

_PROPOSAL = (255, 200, 60)


def _draw_box(
    image: np.ndarray, box: np.ndarray, colour: tuple[int, int, int], alpha: float = NO_ANGLE, axis: bool = False
) -> None:
    """An arrow is the heading as seen from above, with up away from the camera. An `axis` has no head."""
    corners = box.reshape(2, 2).clip(-1e5, 1e5)
    first, last = corners.round().astype(int).tolist()
    cv2.rectangle(image, first, last, colour)
    if alpha != NO_ANGLE:
        middle, step = (
            corners.mean(0),
            max(8, np.ptp(corners, axis=0).min() / 2) * np.array([np.cos(alpha), np.sin(alpha)]),
        )
        start, end = np.array([middle - axis * step, middle + step]).round().astype(int).tolist()
        cv2.arrowedLine(image, start, end, colour, 2, cv2.LINE_AA, tipLength=0 if axis else 0.35)


class ViewpointVisualizer(BoxVisualizer):
    """Draws labels in green, detections in red, and their proposals in blue."""

    def draw(self, inputs: Any, sample: Any) -> np.ndarray:
        if inputs is None:
            image = read_image(Path(sample.img_path))
        else:
            # A pipeline's tensor, or the red, green and blue that mmdet's inferencer passes.
            image = np.ascontiguousarray(
                inputs[..., ::-1] if isinstance(inputs, np.ndarray) else inputs.permute(1, 2, 0), np.uint8
            ).copy()
        truth = sample.get("gt_instances", {})
        if "alphas" in truth:
            resized = inputs is None and sample.get("boxes_follow_image")
            scale = np.tile(sample.get("scale_factor", (1, 1)) if resized else (1, 1), 2)
            for box, alpha in zip(
                get_box_tensor(truth.bboxes).cpu().numpy() / scale, truth.alphas.tolist(), strict=True
            ):
                _draw_box(image, box, TRUTH, alpha)
        if "pred_instances" in sample:
            found = sample.pred_instances[sample.pred_instances.scores >= self.score_threshold].cpu().numpy()
            for index, box in enumerate(found.bboxes):
                if not np.isnan(found.proposals[index, 0]):
                    _draw_box(image, found.proposals[index, :4], _PROPOSAL)
                if found.alphas[index] == NO_ANGLE and found.elongations[index] >= 0:
                    _draw_box(
                        image,
                        box,
                        DETECTION,
                        found.elongations[index] * np.pi / elongation_count(sample.viewpoint_bins),
                        axis=True,
                    )
                else:
                    _draw_box(image, box, DETECTION, found.alphas[index])
                put_text(
                    image,
                    f"{self.dataset_meta['classes'][found.labels[index]]} {found.scores[index]:.2f}",
                    box[:2] - (0, 3),
                    DETECTION,
                )
        return image
