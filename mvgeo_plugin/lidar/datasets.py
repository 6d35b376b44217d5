"""Lidar datasets that are read from their own folders, with no preparation step."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmdet3d.structures import Box3DMode, LiDARInstance3DBoxes
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from ..kitti.folder import KittiFrame, split_frames
from .box_file import read_boxes
from .scans import check_scan


class LidarDataset(BaseDataset):
    """Gives what mmdet3d's pipelines take: `LoadPointsFromFile`, `LoadAnnotations3D` and the rest.

    Args:
        data_root: The dataset's folder.
        split: The name of a list of frames in `ImageSets/`, without `.txt`.
        metainfo: `classes` chooses the classes and their order.
        common: `pipeline`, `indices` and the other arguments of MMEngine's `BaseDataset`.
    """

    def __init__(
        self,
        data_root: str,
        split: str = "train",
        metainfo: dict[str, Any] | None = None,
        box_type_3d: str = "LiDAR",
        **common: Any,
    ) -> None:
        if box_type_3d.lower() != "lidar":
            raise ValueError(f"box_type_3d must be 'LiDAR', got {box_type_3d!r}")
        self.root, self.split = Path(data_root), split
        loading = (
            step["load_dim"] for step in common.get("pipeline", ()) if isinstance(step, dict) and "load_dim" in step
        )
        self.point_values = next(loading, 4)
        super().__init__(metainfo=metainfo, **common)

    @abstractmethod
    def read_frame(self, name: str) -> tuple[Path, np.ndarray, Sequence[str], dict[str, Any]]:
        """The scan's path, the boxes (N, 7) with their classes, and anything else for the pipeline."""

    def frame_names(self) -> list[str]:
        return split_frames(self.root, self.split)

    def load_data_list(self) -> list[dict[str, Any]]:
        if "classes" not in self.metainfo:
            raise ValueError(f"{type(self).__name__} needs metainfo=dict(classes=[...])")
        label_of = {name.lower(): label for label, name in enumerate(self.metainfo["classes"])}
        samples, others = [], Counter[str]()
        for frame in self.frame_names():
            scan, boxes, names, extras = self.read_frame(frame)
            check_scan(scan, self.point_values)
            labels = np.array([label_of.get(name.lower(), -1) for name in names], np.int64)
            others.update(str(name) for name, label in zip(names, labels, strict=True) if label < 0)
            samples.append(
                {"lidar_path": str(scan), "boxes": boxes[labels >= 0], "labels": labels[labels >= 0], **extras}
            )
        if others and not any(len(sample["labels"]) for sample in samples):
            raise ValueError(f"No label of {self.split} is one of {self.metainfo['classes']}. They are: {dict(others)}")
        if others:
            print_log(f"{self.split}: objects of other classes are left out: {dict(others)}", "current")
        return samples

    def get_data_info(self, idx: int) -> dict[str, Any]:
        info = super().get_data_info(idx)
        truth = {"gt_bboxes_3d": LiDARInstance3DBoxes(info.pop("boxes")), "gt_labels_3d": info.pop("labels")}
        return {
            **info,
            "lidar_points": {"lidar_path": info["lidar_path"]},
            "num_pts_feats": self.point_values,
            "box_type_3d": LiDARInstance3DBoxes,
            "box_mode_3d": Box3DMode.LIDAR,
            "eval_ann_info" if self.test_mode else "ann_info": truth,
        }

    def prepare_data(self, idx: int) -> Any:
        # `PasteObjects` takes its objects from the other frames.
        return self.pipeline({**self.get_data_info(idx), "dataset": self})

    def get_cat_ids(self, idx: int) -> list[int]:
        return sorted(set(super().get_data_info(idx)["labels"].tolist()))


class KittiLidarDataset(LidarDataset):
    """KITTI's object folder. The split 'test' lies in `testing/`, and has no labels.

    It takes a frame's scan from `velodyne_reduced/`, or else from `velodyne/` for `KeepCameraView` to cut.
    """

    METAINFO = {"classes": ("Pedestrian", "Cyclist", "Car")}  # noqa: RUF012

    def read_frame(self, name: str) -> tuple[Path, np.ndarray, Sequence[str], dict[str, Any]]:
        frame = KittiFrame(self.root / ("testing" if self.split == "test" else "training"), name)
        scan, extras = frame.folder / "velodyne_reduced" / f"{name}.bin", {}
        if not scan.is_file():
            scan, extras = frame.folder / "velodyne" / scan.name, {"uncut_frame": frame}
        if self.split == "test":
            return scan, np.empty((0, 7)), [], extras
        objects = frame.labels()
        objects = objects[~objects.named("DontCare")]
        return scan, frame.calibration().lidar_boxes(objects), objects.names.tolist(), extras


class LidarFolderDataset(LidarDataset):
    """Scans of your own: `points/<frame>.bin`, `labels/<frame>.txt` and `ImageSets/<split>.txt`."""

    def frame_names(self) -> list[str]:
        # KITTI's lists get back their leading zeros, which these frames may never have had.
        scans = {
            path.stem.zfill(6): path.stem for path in (self.root / "points").glob("*.bin") if path.stem.isdecimal()
        }
        return [scans.get(name, name) for name in super().frame_names()]

    def read_frame(self, name: str) -> tuple[Path, np.ndarray, Sequence[str], dict[str, Any]]:
        return self.root / "points" / f"{name}.bin", *read_boxes(self.root / "labels" / f"{name}.txt"), {}
