"""Finding boxes in scan files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmdet3d.structures import Box3DMode, LiDARInstance3DBoxes
from mmengine.config import Config
from mmengine.dataset import Compose

from ..engine.inferencer import SafeInferencer, require_distinct_names
from ..files import PathLike, as_list
from .box_file import write_boxes
from .scans import check_scan, find_scans


class LidarInferencer(SafeInferencer):
    """Runs an mmdet3d lidar detector on .bin scans, or folders of them, in the format of its config's dataset."""

    def __call__(
        self,
        inputs: PathLike | Sequence[PathLike],
        out_dir: PathLike | None = None,
        picture_interval: int | None = None,
        keep_predictions: bool = True,
    ) -> dict[str, Any]:
        """Gives `predictions`: each scan's `name`, `boxes` as in mmdet3d, `classes` and `scores`.

        Args:
            out_dir: Where to write `boxes/<name>.txt` and `pictures/`.
            picture_interval: Draw one scan in so many; 0 draws none. By default, at most 500 pictures.
            keep_predictions: Whether to return them.
        """
        scans = find_scans(as_list(inputs))
        if out_dir:
            require_distinct_names(scans)
        for scan in scans:
            check_scan(scan, self.point_values)

        predictions = []
        for scan, drawn in self.progress(scans, len(scans), picture_interval):
            batch = self.preprocess(scan)
            (sample,) = self.forward(batch)
            prediction = self.postprocess(sample)
            if keep_predictions:
                predictions.append(prediction)
            if out_dir:
                boxes = sample.pred_instances_3d.bboxes_3d.tensor.cpu().numpy()
                write_boxes(
                    Path(out_dir, "boxes", f"{scan.stem}.txt"), boxes, prediction["classes"], prediction["scores"]
                )
                if drawn:
                    self.visualize({"points": batch["inputs"]["points"][0]}, sample, out_dir)
        return {"predictions": predictions}

    def _init_pipeline(self, cfg: Config) -> Compose:
        dataset = cfg.test_dataloader.dataset
        self.point_values = dataset.pipeline[0].load_dim
        self.dataset_meta = self.dataset_meta or dataset.metainfo
        return Compose(dataset.pipeline)

    def preprocess(self, scan: Path) -> dict[str, Any]:
        results = {
            "lidar_path": str(scan),
            "lidar_points": {"lidar_path": str(scan)},
            "timestamp": 0,
            "box_type_3d": LiDARInstance3DBoxes,
            "box_mode_3d": Box3DMode.LIDAR,
        }
        # With no list of sweeps, a step that pads them repeats the scan, and any other fails.
        if not any(getattr(step, "pad_empty_sweeps", False) for step in self.pipeline.transforms):
            results["lidar_sweeps"] = []
        return self.collate_fn([self.pipeline(results)])

    def postprocess(self, sample: Any) -> dict[str, Any]:
        found = sample.pred_instances_3d
        return {
            "name": Path(sample.lidar_path).stem,
            "boxes": found.bboxes_3d.tensor.tolist(),
            "classes": [self.dataset_meta["classes"][int(label)] for label in found.labels_3d],
            "scores": found.scores_3d.tolist(),
        }
