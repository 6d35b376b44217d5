"""What the parts of a multi-view detector hand each other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mmengine.structures import BaseDataElement, InstanceData
from torch import Tensor

from ..geometry import GroundArea, GroundGrid, Rig


class MultiViewSample(BaseDataElement):
    """One moment, as the K cameras that recorded it saw it.

    Attributes:
        camera_ids: Each camera's index in the scene's whole rig.
        image_sizes: The (width, height) for which each camera is calibrated.
        affines: (K, 2, 3), from calibrated pixels to the network's input pixels.
        input_size: The (width, height) of the network's input.
        gt_instances: `positions` (M, 2) in metres, and `boxes` (M, K, 4) in calibrated pixels, NaN where the
            camera does not see the person.
        ignored_instances: Like `gt_instances`, for people outside the area. Only view heads learn from them.
        pred_instances: `positions` (N, 2) in metres, and `scores` (N,), the highest first.
        candidates: Like `pred_instances`, before the score threshold.
        pred_map: The ground map (rows, columns) over `grid`.
    """

    name: str
    frame: int
    area: GroundArea
    rig: Rig
    rig_size: int
    camera_ids: list[int]
    image_paths: list[Path]
    image_sizes: list[tuple[int, int]]
    affines: np.ndarray
    input_size: tuple[int, int]
    gt_instances: InstanceData
    ignored_instances: InstanceData
    pred_instances: InstanceData
    candidates: InstanceData
    pred_map: Tensor
    grid: GroundGrid


@dataclass(frozen=True)
class GroundViews:
    """One sample's features, carried to the ground camera by camera.

    Attributes:
        maps: For each camera, (1, Z * C, rows, columns): C channels for each of Z heights, 0 where unseen.
        seen: For each camera, (Z, rows, columns): whether it sees the point.
        rig_size: The cameras of the whole rig, if it is a fixed one.
    """

    maps: list[Tensor]
    seen: list[Tensor]
    camera_ids: list[int]
    grid: GroundGrid
    rig_size: int | None = None

    def in_rig_order(self, maps: list[Tensor], num_cameras: int) -> list[Tensor]:
        """A map for each camera of the whole rig, given one for each present camera. Missing ones are 0."""
        self.check_rig_size(num_cameras)
        present = dict(zip(self.camera_ids, maps, strict=True))
        return [present[index] if index in present else maps[0].detach() * 0 for index in range(num_cameras)]

    def check_rig_size(self, num_cameras: int) -> None:
        if (found := self.rig_size or len(self.camera_ids)) != num_cameras:
            raise ValueError(
                f"The model is built for num_cameras={num_cameras}, but the rig has {found}. "
                "Keep a dead camera in the scene, without images; or set num_cameras, or use PooledFusion."
            )
