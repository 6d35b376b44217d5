"""Heads on each camera's own features. They only help training, and serve for 2D pretraining."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn

from ..geometry import Camera, in_image
from ..geometry.arrays import as_float_tensor
from .bodies import PERSON_HEIGHT, is_side_view
from .heatmaps import FOCAL_BIAS, focal_loss, gaussian_map, nearest_cells, peak_map, values_at
from .projection import feature_affines, transform_points
from .structures import MultiViewSample

# The edge of a box, in (left, top, right, bottom), in the middle of which a side view shows each part.
_EDGES = {"head": 1, "foot": 3}
_HEIGHTS = {"head": PERSON_HEIGHT, "foot": 0.0}


def _part_pixels(camera: Camera, part: str, positions: Tensor, boxes: Tensor) -> Tensor:
    """(M, 2) in calibrated pixels, NaN where the camera does not see the person."""
    if is_side_view(camera):
        return torch.stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, _EDGES[part]]], 1)
    pixels, valid = camera.project(nn.functional.pad(positions, (0, 1), value=_HEIGHTS[part]))
    return pixels.to(boxes).where((valid & boxes[:, 0].isfinite())[:, None], torch.nan)


def part_points(sample: MultiViewSample, part: str, shape: Sequence[int]) -> list[tuple[Tensor, Tensor]]:
    """For each view, where a map of this (rows, columns) shows that part of each person, and their boxes' sizes.

    Both are (m, 2) in the map's cells, for the people whose part lies on the map.
    """
    size, found = (shape[1], shape[0]), []
    positions = torch.cat([sample.gt_instances.positions, sample.ignored_instances.positions])
    everyone = torch.cat([sample.gt_instances.boxes, sample.ignored_instances.boxes])
    views = zip(sample.rig, everyone.unbind(1), feature_affines(sample, size), sample.image_sizes, strict=True)
    for camera, boxes, affine, image_size in views:
        pixels = _part_pixels(camera, part, positions, boxes)
        points = transform_points(affine, pixels)
        shown = in_image(pixels, image_size) & in_image(points, size)
        # The size of the upright box round the moved one, which may have been turned.
        sizes = transform_points(abs(affine) * (1, 1, 0), boxes[shown, 2:] - boxes[shown, :2])
        found.append((points[shown], sizes))
    return found


class ViewMSEHead(BaseModule):
    """MVDet's view head: a map of Gaussians for each body part, under the mean squared error.

    Args:
        in_channels: Of the image features.
        parts: 'head', 'foot', or both. In a side view they are the middle of a box's upper and lower edge. Other
            cameras show them where the position projects, at 1.8 m and on the ground.
        upsample: How much finer than the features the maps are.
        sigma: Of the Gaussians, in the maps' cells.
        hidden_channels: Of the layer before the maps.
        loss_weight: A factor on the loss.
    """

    def __init__(
        self,
        in_channels: int,
        parts: Sequence[str] = ("head", "foot"),
        upsample: int = 3,
        sigma: float = 1.58,
        hidden_channels: int = 64,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        if not (parts and set(parts) <= _EDGES.keys()):
            raise ValueError(f"parts must be a list of 'head' and 'foot', got {parts!r}")
        self.parts = parts
        self.sigma = sigma
        self.loss_weight = loss_weight
        # MVDet upsamples first. A 1 x 1 convolution commutes with that, and leaves fewer channels to upsample.
        self.layers = nn.Sequential(
            nn.Conv2d(in_channels, hidden_channels, 1),
            nn.Upsample(scale_factor=upsample, mode="bilinear"),
            nn.ReLU(inplace=True),
            nn.Conv2d(hidden_channels, len(parts), 1),
        )

    def loss(self, features: Tensor, sample: MultiViewSample) -> dict[str, Tensor]:
        maps = as_float_tensor(self.layers(features))
        shape = maps.shape[2:]
        targets = [
            torch.stack(
                [gaussian_map(points, shape, self.sigma, "sum") for points, _ in part_points(sample, part, shape)]
            )
            for part in self.parts
        ]
        return {"loss_view": self.loss_weight * (maps - torch.stack(targets, 1)).square().mean()}


class ViewFocalHead(BaseModule):
    """MVDeTr's view head: a heat map of feet under the focal loss, with each foot's offset and box size under L1.

    As in MVDeTr, the losses are divided by the number of cameras.

    Args:
        in_channels: Of the image features.
        sigma: Of the Gaussians, in feature cells.
        size_weight: A factor on the loss of the box size.
        loss_weight: A factor on all three.
    """

    def __init__(
        self, in_channels: int, sigma: float = 10 / 12, size_weight: float = 0.1, loss_weight: float = 1.0
    ) -> None:
        super().__init__()
        self.sigma = sigma
        self.size_weight = size_weight
        self.loss_weight = loss_weight
        # The heat map, then x and y of the offset, then width and height.
        self.layer = nn.Conv2d(in_channels, 5, 1)
        self.layer.bias = nn.Parameter(torch.tensor([FOCAL_BIAS, 0, 0, 0, 0]))

    def loss(self, features: Tensor, sample: MultiViewSample) -> dict[str, Tensor]:
        maps = as_float_tensor(self.layer(features))
        shape = maps.shape[2:]
        feet = part_points(sample, "foot", shape)
        heat = torch.stack([peak_map(points, shape, self.sigma) for points, _ in feet])
        found = torch.cat([values_at(view, points) for view, (points, _) in zip(maps[:, 1:], feet, strict=True)])
        wanted = torch.cat([torch.cat([points - nearest_cells(points, shape), sizes], 1) for points, sizes in feet])
        errors = (found - wanted).abs().sum(0) / max(2 * len(found), 1)
        weight = self.loss_weight / len(features)
        return {
            "loss_view": weight * focal_loss(maps[:, 0], heat),
            "loss_view_offset": weight * errors[:2].sum(),
            "loss_view_size": weight * self.size_weight * errors[2:].sum(),
        }
