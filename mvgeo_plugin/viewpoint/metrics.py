"""KITTI's scores and MPPE as an MMEngine metric."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric

from ..kitti import Objects
from ..kitti.folder import KittiFrame, labels_or_submission
from .scores import viewpoint_scores
from .sightings import detections_of


class KittiViewpointMetric(BaseMetric):
    """`kitti/Car/AP40/moderate`, `kitti/Car/AOS40/moderate`, `kitti/Car/viewpoint_MPPE/all` and so on.

    It reads `label_2/` beside the images' folder.

    Args:
        out_dir: Where to write the confusion plots, and in `data/` the results in KITTI's format for a submission.
    """

    default_prefix = "kitti"

    def __init__(self, out_dir: str | None = None, collect_device: str = "cpu", prefix: str | None = None) -> None:
        super().__init__(collect_device, prefix)
        self.out_dir = Path(out_dir) if out_dir else None

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            image, instances = Path(sample["img_path"]), sample["pred_instances"]
            found = detections_of(instances, self.dataset_meta["classes"])
            scenes = (
                instances["scene_elongations"].cpu().numpy()
                if "scene_elongations" in instances
                else np.full(len(found), -1)
            )
            self.results.append(
                (KittiFrame(image.parent.parent, image.stem), found, scenes, sample.get("viewpoint_bins", 8))
            )

    def compute_metrics(self, results: Sequence[tuple[KittiFrame, Objects, np.ndarray, int]]) -> dict[str, float]:
        frames, found, scenes, bins = zip(*results, strict=True)
        if (truth := labels_or_submission(frames, found, self.out_dir and self.out_dir / "data")) is None:
            return {}
        classes = self.dataset_meta["classes"]
        return viewpoint_scores(truth, Objects.join(found), np.concatenate(scenes), classes, bins[0], self.out_dir)
