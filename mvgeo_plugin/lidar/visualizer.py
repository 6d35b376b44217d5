"""A scan and its boxes from above. It needs no display."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..engine.visualizer import DETECTION, TRUTH, BoxVisualizer, put_text
from ..geometry.boxes import footprints, rectangle_corners
from .scans import read_scan

_FARTHEST = 120
_BACKGROUND = 24


def draw_scan(
    points: np.ndarray, boxes: Sequence[tuple[np.ndarray, Sequence[str], tuple[int, int, int]]], size: int
) -> np.ndarray:
    """A picture of at most `size` a side, with x up and y to the left, coloured by height, and rings every 10 m.

    Args:
        boxes: Groups of boxes (N, 7), each box's caption, and the group's colour.
    """
    points = points[np.isfinite(points[:, :3]).all(1)]
    # The boxes, the sensor, and all but the farthest points.
    bulk = np.percentile(points[:, :2], [0.5, 99.5], axis=0) if len(points) else np.empty((0, 2))
    shown = np.concatenate([np.zeros((1, 2)), bulk, *(group[:, :2] for group, _, _ in boxes)])
    low, high = np.maximum(shown.min(0), -_FARTHEST) - 4, np.minimum(shown.max(0), _FARTHEST) + 4
    scale = size / (high - low).max()
    picture = np.full((*((high - low) * scale).round().astype(int), 3), _BACKGROUND, np.uint8)

    def place(xy: np.ndarray) -> np.ndarray:
        return ((high - xy)[..., ::-1] * scale).clip(-1e5, 1e5).round().astype(np.int32)

    for radius in range(10, 2 * _FARTHEST, 10):
        cv2.circle(picture, place(np.zeros(2)).tolist(), round(radius * scale), (56, 56, 56), 1, cv2.LINE_AA)
    if len(points):
        points = points[points[:, 2].argsort()]
        columns, rows = place(points[:, :2]).T
        levels = np.interp(points[:, 2] - np.percentile(points[:, 2], 5), [0, 3], [70, 255]).astype(np.uint8)
        inside = (rows >= 0) & (rows < picture.shape[0]) & (columns >= 0) & (columns < picture.shape[1])
        picture[rows[inside], columns[inside]] = cv2.applyColorMap(levels, cv2.COLORMAP_CIVIDIS)[inside, 0]
        picture = np.maximum.reduce([picture, np.roll(picture, 1, 0), np.roll(picture, 1, 1)])
    for group, captions, colour in boxes:
        for corners, caption in zip(rectangle_corners(footprints(group)), captions, strict=True):
            heading = np.array([corners.mean(0), corners[[0, 3]].mean(0)])
            cv2.polylines(picture, [place(corners), place(heading)], True, colour, 1, cv2.LINE_AA)
            put_text(picture, caption, place(corners).max(0), colour)
    return picture


class LidarVisualizer(BoxVisualizer):
    """Draws labels in green and detections in red, and below them any score maps that the head has left.

    Args:
        size: The scan's longer side, in pixels.
    """

    def __init__(self, name: str = "visualizer", size: int = 1000, **common: Any) -> None:
        super().__init__(name, **common)
        self.size = size

    def add_datasample(self, *arguments: Any, show_pcd_rgb: bool = False, **options: Any) -> None:
        """mmdet3d's own hook also passes `show_pcd_rgb`. Our points are coloured by height in any case."""
        super().add_datasample(*arguments, **options)

    def draw(self, inputs: dict[str, Any] | None, sample: Any) -> np.ndarray:
        points = np.asarray(inputs["points"]) if inputs else read_scan(Path(sample.lidar_path), sample.num_pts_feats)
        groups: list[Any] = []
        truth = (sample.get("eval_ann_info") or {}).get("gt_bboxes_3d")
        if truth is None and "gt_instances_3d" in sample:
            truth = sample.gt_instances_3d.get("bboxes_3d")
        if truth is not None:
            groups.append((truth.tensor.cpu().numpy(), [""] * len(truth), TRUTH))
        if "pred_instances_3d" in sample:
            found = sample.pred_instances_3d[sample.pred_instances_3d.scores_3d >= self.score_threshold]
            classes = self.dataset_meta["classes"]
            captions = [
                f"{classes[int(label)]} {score:.2f}"
                for label, score in zip(found.labels_3d, found.scores_3d, strict=True)
            ]
            groups.append((found.bboxes_3d.tensor.cpu().numpy(), captions, DETECTION))
        picture = draw_scan(points, groups, self.size)
        if "score_maps" not in sample:
            return picture
        margin = self.size - picture.shape[1]
        picture = np.pad(picture, ((0, 0), (margin // 2, margin - margin // 2), (0, 0)), constant_values=_BACKGROUND)
        outlines = [(boxes, colour) for boxes, _, colour in groups]
        return np.vstack([picture, *(scores.draw(outlines, self.size) for scores in sample.score_maps)])
