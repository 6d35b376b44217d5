"""Boxes as the values that a hotspot regresses, and back.

Boxes are mmdet3d's: x, y, z of the bottom, length, width, height, yaw, and perhaps vx and vy.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..geometry.angles import angle_from_axis, wrap

Bins = tuple[float, float, int]
# dx, dy, z and the three log sizes come first.
BINNED = 6


def rotate(vectors: Tensor, angles: Tensor) -> Tensor:
    """Turns vectors (..., 2) counter-clockwise."""
    (x, y), cos, sin = vectors.unbind(-1), angles.cos(), angles.sin()
    return torch.stack([x * cos - y * sin, x * sin + y * cos], -1)


@dataclass(frozen=True)
class BoxCoder:
    """A box's values are dx, dy, z, log length, log width, log height, cos yaw and sin yaw, then the options'.

    Args:
        offset: For dx and dy, from the cell's middle in metres: the first bin, the last one, and their number.
        z: The same for z, in metres.
        log_size: The same for the natural logarithm of each size.
        z_at: 0 regresses the box's bottom, and 0.5 its middle.
        velocity: Adds vx and vy.
        yaw_axis: Adds cos and sin of twice the yaw, last. These give the box's axis, which is plain to see, and
            the yaw's own only tell its front from its back.
        local_frame: Offsets, yaw and velocity are along and across the ray to the cell, not along x and y.
    """

    offset: Bins = (-4, 4, 15)
    z: Bins = (-5, 3, 12)
    log_size: Bins = (-3, 3, 12)
    z_at: float = 0.0
    velocity: bool = False
    yaw_axis: bool = False
    local_frame: bool = False

    def __post_init__(self) -> None:
        for bins in self.bins:
            if not (len(bins) == 3 and bins[0] < bins[1] and isinstance(bins[2], int) and bins[2] > 1):
                raise ValueError(f"Bins are (least, greatest, a number from 2 up), got {bins}")

    @property
    def bins(self) -> list[Bins]:
        return [self.offset] * 2 + [self.z] + [self.log_size] * 3

    @property
    def widths(self) -> list[int]:
        """The network's outputs for each binned value, and then for the direct ones together."""
        return [count for *_, count in self.bins] + [2 + 2 * self.velocity + 2 * self.yaw_axis]

    def frame_angles(self, anchors: Tensor) -> Tensor:
        return torch.atan2(anchors[..., 1], anchors[..., 0]) if self.local_frame else torch.zeros_like(anchors[..., 0])

    def encode(self, boxes: Tensor, anchors: Tensor) -> Tensor:
        """Boxes (N, 7 or 9), each seen from a place (N, 2)."""
        frame = self.frame_angles(anchors)
        yaw = (boxes[:, 6] - frame)[:, None]
        values = [rotate(boxes[:, :2] - anchors, -frame), boxes[:, 2:3] + self.z_at * boxes[:, 5:6]]
        values += [boxes[:, 3:6].log(), yaw.cos(), yaw.sin()]
        if self.velocity:
            values.append(rotate(boxes[:, 7:9], -frame))
        if self.yaw_axis:
            values += [(2 * yaw).cos(), (2 * yaw).sin()]
        return torch.cat(values, 1)

    def decode(self, values: Tensor, anchors: Tensor) -> Tensor:
        frame, sizes, yaw = self.frame_angles(anchors), values[:, 3:6].exp(), torch.atan2(values[:, 7], values[:, 6])
        yaw = wrap(frame + (angle_from_axis(values[:, 6:8], values[:, -2:]) if self.yaw_axis else yaw))
        boxes = [anchors + rotate(values[:, :2], frame), values[:, 2:3] - self.z_at * sizes[:, 2:], sizes, yaw[:, None]]
        if self.velocity:
            boxes.append(rotate(values[:, 8:10], frame))
        return torch.cat(boxes, 1)

    def reachable(self, values: Tensor) -> Tensor:
        """Which of the values a network can give: the finite ones, and of the binned ones those in range."""
        low, high, _ = values.new_tensor(self.bins).T
        binned = values[:, :BINNED]
        return torch.cat([(binned >= low) & (binned <= high), values[:, BINNED:].isfinite()], 1)

    def from_outputs(self, outputs: Tensor) -> Tensor:
        """Soft argmin: a binned value is the mean of its bins under the softmax of their logits."""
        *logits, direct = outputs.float().split(self.widths, 1)
        binned = [
            (part.softmax(1) * torch.linspace(*bins, device=part.device)).sum(1, keepdim=True)
            for part, bins in zip(logits, self.bins, strict=True)
        ]
        heading = direct[:, :2] if self.yaw_axis else functional.normalize(direct[:, :2], eps=1e-4)
        return torch.cat([*binned, heading, direct[:, 2:]], 1)
