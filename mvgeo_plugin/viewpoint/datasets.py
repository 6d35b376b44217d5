"""KITTI's object folder as an mmdet dataset."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from mmdet.datasets import BaseDetDataset

from ..kitti.calibration import read_projection
from ..kitti.curves import NEIGHBOURS
from ..kitti.drives import drive_numbers
from ..kitti.folder import KittiFrame, split_frames

# KITTI's metric counts these neither for nor against their neighbour.
_NEIGHBOURS = {neighbour.lower(): name for name, neighbour in NEIGHBOURS.items()}


class KittiViewpointDataset(BaseDetDataset):
    """Gives each image's `P2`, and each box's `alpha`. DontCare and a class's neighbours are flagged as ignored.

    Args:
        split: The name of a list of frames in `ImageSets/`. 'test' lies in `testing/`, and has no labels.
        holdout: About this share of the frames, in whole drives, is kept from training, for fitting the fusion.
        held_out: Whether to give those frames instead.
        common: `pipeline`, `metainfo=dict(classes=[...])` and the other arguments of mmdet's datasets.
    """

    METAINFO: ClassVar = {
        "classes": ("Car", "Pedestrian", "Cyclist"),
        "palette": [(0, 160, 255), (255, 80, 80), (80, 220, 80)],
    }

    def __init__(
        self, data_root: str, split: str = "train", holdout: float = 0.0, held_out: bool = False, **common: Any
    ) -> None:
        if not 0 <= holdout < 1:
            raise ValueError(f"holdout is a share from 0 to below 1, got {holdout}")
        self.root, self.split, self.holdout, self.held_out = Path(data_root), split, holdout, held_out
        super().__init__(**common)

    def frame_names(self) -> list[str]:
        names = split_frames(self.root, self.split)
        if not self.holdout:
            return names
        _, drive, sizes = np.unique(drive_numbers(self.root, names), return_inverse=True, return_counts=True)
        # The smallest drives, since many drives tell more than long ones.
        order = sizes.argsort(kind="stable")
        held = np.isin(drive, order[sizes[order].cumsum() <= self.holdout * len(names)])
        if not held.any():
            raise ValueError(f"No drive of {self.split} is small enough for a holdout of {self.holdout}")
        return [name for name, out in zip(names, held, strict=True) if out == self.held_out]

    def load_data_list(self) -> list[dict[str, Any]]:
        folder = self.root / ("testing" if self.split == "test" else "training")
        samples = [self._read(KittiFrame(folder, name)) for name in self.frame_names()]
        if (
            not self.test_mode
            and not self.held_out
            and all(box["ignore_flag"] for sample in samples for box in sample["instances"])
        ):
            raise ValueError(f"No label of {self.split} is one of {self.metainfo['classes']}")
        return samples

    def _read(self, frame: KittiFrame) -> dict[str, Any]:
        if frame.image_path is None:
            raise FileNotFoundError(f"{frame.folder / 'image_2'} has no PNG or JPEG of frame {frame.name}")
        label_of, instances = {name.lower(): label for label, name in enumerate(self.metainfo["classes"])}, []
        objects = frame.labels() if self.split != "test" else None
        for name, box, alpha in zip(objects.names, objects.image_boxes, objects.alphas, strict=True) if objects else ():
            kind = name.lower()
            label = label_of.get(kind, 0 if kind == "dontcare" else label_of.get(_NEIGHBOURS.get(kind, "")))
            if label is not None:
                instances.append(
                    {"bbox": box.tolist(), "bbox_label": label, "alpha": alpha, "ignore_flag": kind not in label_of}
                )
        (width, height), projection = frame.image_size(), read_projection(frame.calibration_path)
        return {
            "img_path": str(frame.image_path),
            "img_id": frame.name,
            "width": width,
            "height": height,
            "P2": projection,
            "instances": instances,
        }
