"""Pipeline steps for our lidar datasets."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ..geometry.boxes import footprints, points_in_boxes, shared_areas
from .scans import read_scan

Results = dict[str, Any]


class KeepCameraView:
    """Cuts a full KITTI scan down to what the camera sees, since nothing else is labelled. Others pass as they are."""

    def __call__(self, results: Results) -> Results:
        if frame := results.get("uncut_frame"):
            seen = frame.calibration().in_view(results["points"].coord.numpy(), frame.image_size())
            results["points"] = results["points"][seen]
        return results


class _Object(NamedTuple):
    box: np.ndarray
    label: int
    points: np.ndarray

    def turned(self, angle: float, mirror: bool) -> "_Object":
        """About the sensor, which keeps the side that it sees and the density of the points true."""
        sign, cos, sin = -1 if mirror else 1, np.cos(angle), np.sin(angle)
        matrix, box, points = np.array([[cos, sin], [-sign * sin, sign * cos]]), self.box.copy(), self.points.copy()
        box[:2], box[6], points[:, :2] = box[:2] @ matrix, sign * box[6] + angle, points[:, :2] @ matrix
        return _Object(box, self.label, points)


class PasteObjects:
    """Pastes objects from other frames of the dataset, like mmdet3d's `ObjectSample`, but needs no database.

    It follows `LoadAnnotations3D`. The loaded values of a point must be the first ones in its file.

    Args:
        count: So many objects are tried, from classes drawn evenly. One that would touch another is left out.
        min_points: An object with fewer is never pasted.
        turn: Each is mirrored at random, and turned about the sensor by up to this angle, in radians.
    """

    def __init__(self, count: int = 15, min_points: int = 5, turn: float = 0.15) -> None:
        self.count = count
        self.min_points = min_points
        self.turn = turn
        self._donors: list[list[tuple[int, int]]] | None = None
        self._frames: dict[int, list[_Object]] = {}

    def __call__(self, results: Results) -> Results:
        if "dataset" not in results:
            raise ValueError("PasteObjects needs one of our lidar datasets. With mmdet3d's, use ObjectSample.")
        boxes, pasted = results["gt_bboxes_3d"].tensor.numpy(), []
        for drawn in self._draw(results["dataset"]):
            candidate = drawn.turned(np.random.uniform(-self.turn, self.turn), np.random.random() < 0.5)
            if not shared_areas(footprints(candidate.box[None]), footprints(boxes)).any():
                boxes = np.vstack([boxes, candidate.box])
                pasted.append(candidate)
        if pasted:
            points = results["points"].tensor.numpy()
            kept = points[~points_in_boxes(points, boxes[-len(pasted) :]).any(0)]
            cloud = np.concatenate([kept, *(item.points[:, : points.shape[1]] for item in pasted)])
            results["points"] = results["points"].new_point(torch.from_numpy(cloud))
            results["gt_bboxes_3d"] = results["gt_bboxes_3d"].new_box(torch.from_numpy(boxes))
            results["gt_labels_3d"] = np.append(results["gt_labels_3d"], [item.label for item in pasted])
        return results

    def _draw(self, dataset: Any) -> list[_Object]:
        if self._donors is None:
            by_label: dict[int, list[tuple[int, int]]] = {}
            for frame in range(len(dataset)):
                for index, label in enumerate(dataset.get_data_info(frame)["ann_info"]["gt_labels_3d"]):
                    by_label.setdefault(label, []).append((frame, index))
            self._donors = list(by_label.values())
        classes = np.random.randint(len(self._donors), size=self.count) if self._donors else ()
        places = [self._donors[label][np.random.randint(len(self._donors[label]))] for label in classes]
        objects = [self._objects_of(dataset, frame)[index] for frame, index in places]
        return [item for item in objects if len(item.points) >= self.min_points]

    def _objects_of(self, dataset: Any, frame: int) -> list[_Object]:
        if frame not in self._frames:
            info = dataset.get_data_info(frame)
            points, truth = read_scan(Path(info["lidar_path"]), info["num_pts_feats"]), info["ann_info"]
            boxes = truth["gt_bboxes_3d"].tensor.numpy()
            parts = zip(boxes, truth["gt_labels_3d"], points_in_boxes(points, boxes), strict=True)
            self._frames[frame] = [_Object(box, label, points[inside]) for box, label, inside in parts]
        return self._frames[frame]
