"""KITTI's scores for lidar detectors, as MMEngine metrics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from ..kitti import Objects, score_objects
from ..kitti.curves import Level, class_curves
from ..kitti.folder import KittiFrame, labels_or_submission
from ..kitti.scores import average_precision, official_classes


def _detections(sample: dict[str, Any], classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Boxes (N, 7), class names and scores."""
    found = sample["pred_instances_3d"]
    names = np.array(classes)[found["labels_3d"].long().cpu().numpy()]
    return found["bboxes_3d"].tensor[:, :7].double().cpu().numpy(), names, found["scores_3d"].double().cpu().numpy()


class KittiLidarMetric(BaseMetric):
    """The official scores, as `kitti/Car/3D40/moderate` and so on; see `kitti.score_results`.

    It reads `label_2/` and `calib/` beside the scans' folder, so it serves mmdet3d's `KittiDataset` too.

    Args:
        out_dir: Where to write the results in KITTI's format, as for a submission.
    """

    default_prefix = "kitti"

    def __init__(self, out_dir: str | None = None, collect_device: str = "cpu", prefix: str | None = None) -> None:
        super().__init__(collect_device, prefix)
        self.out_dir = out_dir

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            scan = Path(sample["lidar_path"])
            frame = KittiFrame(scan.parent.parent, scan.stem)
            detections = _detections(sample, self.dataset_meta["classes"])
            self.results.append((frame, frame.calibration().objects(*detections, frame.image_size())))

    def compute_metrics(self, results: Sequence[tuple[KittiFrame, Objects]]) -> dict[str, float]:
        frames, found = zip(*results, strict=True)
        if (truth := labels_or_submission(frames, found, self.out_dir)) is None:
            return {}
        return score_objects(truth, Objects.join(found), official_classes(self.dataset_meta["classes"]))


def _without_camera(boxes: np.ndarray, names: np.ndarray, scores: np.ndarray) -> Objects:
    x, y, z, length, width, height, yaw = boxes[:, :7].T
    values = np.column_stack([np.zeros((len(boxes), 7)), height, width, length, -y, -z, x, -yaw - np.pi / 2, scores])
    return Objects(names, values, np.zeros(len(boxes), int))


class LidarBoxMetric(BaseMetric):
    """AP at 40 points of recall for any classes, with no camera and no levels: `lidar/Car/BEV40@0.5` and so on.

    Args:
        overlaps: The intersections over union that a match must exceed.
    """

    default_prefix = "lidar"

    def __init__(
        self, overlaps: Sequence[float] = (0.5, 0.7), collect_device: str = "cpu", prefix: str | None = None
    ) -> None:
        super().__init__(collect_device, prefix)
        self.overlaps = overlaps

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        classes = self.dataset_meta["classes"]
        for sample in data_samples:
            boxes, labels = (
                sample["eval_ann_info"]["gt_bboxes_3d"].tensor.numpy(),
                sample["eval_ann_info"]["gt_labels_3d"],
            )
            known = labels >= 0
            truth = _without_camera(boxes[known], np.array(classes)[labels[known]], np.ones(known.sum()))
            self.results.append((truth, _without_camera(*_detections(sample, classes))))

    def compute_metrics(self, results: Sequence[tuple[Objects, Objects]]) -> dict[str, float]:
        truth, found = map(Objects.join, zip(*results, strict=True))
        everything = {"all": Level(-1, 0, 0)}
        return {
            f"{name}/{measure}40@{overlap:g}": average_precision(
                class_curves(truth[truth.named(name)], found, name, measure, overlap, everything, official=False)[
                    "all"
                ].precision
            )
            for name in self.dataset_meta["classes"]
            for measure in ("BEV", "3D")
            for overlap in self.overlaps
        }
