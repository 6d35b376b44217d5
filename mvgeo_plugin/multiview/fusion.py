"""Joining the cameras' ground maps into one, by concatenation or by pooling."""

import functools

import torch
from mmengine.model import BaseModule
from torch import Tensor

from .structures import GroundViews


class ConcatFusion(BaseModule):
    """MVDet's fusion: all cameras' channels in the rig's order, then two for the cell's place, from -1 to 1.

    Args:
        num_cameras: Of the whole rig. A missing camera's channels are 0.
    """

    def __init__(self, num_cameras: int) -> None:
        super().__init__()
        self.num_cameras = num_cameras

    def forward(self, views: GroundViews) -> Tensor:
        maps = views.in_rig_order(views.maps, self.num_cameras)
        y, x = (torch.linspace(-1, 1, count, device=maps[0].device) for count in views.grid.shape)
        place = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)[None].permute(0, 3, 1, 2)
        return torch.cat([*maps, place], 1)


class PooledFusion(BaseModule):
    """The mean or the maximum over the cameras that see a point: any number of them, in any order.

    Args:
        mode: 'mean' or 'max'.
    """

    def __init__(self, mode: str = "mean") -> None:
        super().__init__()
        if mode not in ("mean", "max"):
            raise ValueError(f"mode must be 'mean' or 'max', got {mode!r}")
        self.mode = mode

    def forward(self, views: GroundViews) -> Tensor:
        # As (rows, columns, heights, channels), which is how they lie in memory.
        seen = [mask.permute(1, 2, 0)[..., None] for mask in views.seen]
        maps = [ground[0].permute(1, 2, 0).unflatten(-1, (seen[0].shape[2], -1)) for ground in views.maps]
        count = torch.stack(seen).sum(0)
        if self.mode == "mean":
            pooled = functools.reduce(torch.add, maps) * (1 / count.clamp(min=1))
        else:
            masked = (ground.where(mask, -torch.inf) for ground, mask in zip(maps, seen, strict=True))
            pooled = functools.reduce(torch.maximum, masked).where(count > 0, 0)
        return pooled.flatten(2)[None].permute(0, 3, 1, 2)
