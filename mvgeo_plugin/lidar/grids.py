"""Voxel grids round a lidar. Axes come as (x, y, z) or (radius, azimuth, elevation); maps as (second, first)."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor

_MAX_BINS = 2**16


def to_hcs(xyz: Tensor) -> Tensor:
    """(3, P) to the cylinder's radius, the azimuth from x towards y, and the sphere's elevation, as (3, P)."""
    x, y, z = xyz
    radius = torch.sqrt(x * x + y * y)
    return torch.stack([radius, torch.atan2(y, x), torch.atan2(z, radius)])


class Grid(ABC):
    """Equal bins along three axes. A span holds its lower end and not its upper one."""

    bins: tuple[int, ...]
    z: tuple[float, float]
    wraps = False

    @property
    @abstractmethod
    def spans(self) -> tuple[tuple[float, float], ...]: ...

    @abstractmethod
    def _offsets(self, xyz: Tensor, hcs: Tensor) -> Tensor:
        """The points' distances (3, P) from the grid's lower ends, in its own units."""

    @abstractmethod
    def _to_xy(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """From the grid's first two coordinates."""

    @abstractmethod
    def cell_sides(self, xy: Tensor) -> Tensor:
        """At each place (N, 2), the side in metres of a square with a cell's area."""

    def __post_init__(self) -> None:
        if len(self.bins) != 3 or not all(isinstance(count, int) and 0 < count <= _MAX_BINS for count in self.bins):
            raise ValueError(f"bins must be three whole numbers from 1 to {_MAX_BINS}, got {self.bins}")
        if not all(len(span) == 2 and span[0] < span[1] for span in (*self.spans, self.z)):
            raise ValueError(f"Each span must be (least, greatest), got {self}")

    @property
    def map_shape(self) -> tuple[int, int]:
        """(rows, columns) from above: (y, x) or (azimuth, radius)."""
        return self.bins[1], self.bins[0]

    @property
    def steps(self) -> list[float]:
        return [(high - low) / count for (low, high), count in zip(self.spans, self.bins, strict=True)]

    def stride_of(self, shape: Sequence[int]) -> int:
        """How many bins lie along a cell of a map (rows, columns). The last cells may overhang an open edge."""
        # On a small map several strides may fit, of which a network has the power of two.
        for stride in (*(2**power for power in range(9)), max(1, round(self.bins[1] / shape[0]))):
            fits = tuple(math.ceil(count / stride) for count in self.map_shape) == tuple(shape)
            if fits and not (self.wraps and self.bins[1] % stride):
                return stride
        raise ValueError(f"The first two bins must be multiples of the stride, got {self.bins} for a map {shape}")

    def cell_middles(self, stride: int, device: torch.device) -> Tensor:
        """The x and y (rows, columns, 2) of a map's cells, in double precision."""
        first, second = (
            low + (torch.arange(math.ceil(count / stride), dtype=torch.float64, device=device) + 0.5) * step * stride
            for (low, _), count, step in zip(self.spans[:2], self.bins, self.steps, strict=False)
        )
        return torch.stack(self._to_xy(*torch.meshgrid(first, second, indexing="xy")), -1)

    def locate_from_above(self, xy: Tensor) -> tuple[Tensor, Tensor]:
        """Like `locate`, for (..., 2) and the first two axes."""
        xyz = torch.nn.functional.pad(xy.reshape(-1, 2), (0, 1)).T
        places = self.locate(xyz, to_hcs(xyz))[0][:2].T.reshape(xy.shape)
        return places, ((places >= 0) & (places < places.new_tensor(self.bins[:2]))).all(-1)

    def holds(self, boxes: Tensor) -> Tensor:
        """Whether the upright line through the middle of each box (N, 7 or more) meets the grid."""
        bottom, top = boxes[:, 2].clamp(min=self.z[0]), (boxes[:, 2] + boxes[:, 5]).clamp(max=self.z[1])
        ends = (torch.stack([boxes[:, 0], boxes[:, 1], z]) for z in (bottom, top))
        low, high = (self.locate(xyz, to_hcs(xyz))[0][2] for xyz in ends)
        return self.locate_from_above(boxes[:, :2])[1] & (bottom < top) & (low < self.bins[2]) & (high >= 0)

    def locate(self, xyz: Tensor, hcs: Tensor) -> tuple[Tensor, Tensor]:
        """Points (3, P) in both systems to their places (3, P) in bins, whose whole parts are their voxel, and
        whether each is inside."""
        places = self._offsets(xyz, hcs) / xyz.new_tensor(self.steps)[:, None]
        if self.wraps:  # Rounding can bring a point just short of a full turn onto it.
            places[1].masked_fill_(places[1] >= self.bins[1], 0)
        within = (places >= 0) & (places < xyz.new_tensor(self.bins)[:, None])
        return places, within[0] & within[1] & within[2] & (xyz[2] >= self.z[0]) & (xyz[2] < self.z[1])


@dataclass(frozen=True)
class HCSGrid(Grid):
    """The voxels of Chen et al. (NeurIPS 2020). With one bin of elevation they are polar pillars.

    Args:
        radius: The span of the distance from the z axis, in metres.
        bins: Along the radius, the azimuth and the elevation.
        azimuth: In radians. A full turn, such as (-3.141, 3.141), wraps round; a smaller span does not.
        elevation: In radians, from the horizon up.
        z: In metres. Points outside it are left out.
    """

    radius: tuple[float, float]
    bins: tuple[int, ...]
    azimuth: tuple[float, float] = (-math.pi, math.pi)
    elevation: tuple[float, float] = (-1.6, 1.6)
    z: tuple[float, float] = (-math.inf, math.inf)

    def __post_init__(self) -> None:
        super().__post_init__()
        turn, tilt = self.azimuth[1] - self.azimuth[0], max(map(abs, self.elevation))
        if not (0 <= self.radius[0] < self.radius[1] < math.inf and turn < 2 * math.pi + 0.01 and tilt <= 1.6):
            raise ValueError(f"The radius must be finite and from 0 up, and the angles in radians, got {self}")
        object.__setattr__(self, "wraps", turn > 2 * math.pi - 0.01)

    @property
    def spans(self) -> tuple[tuple[float, float], ...]:
        azimuth = (self.azimuth[0], self.azimuth[0] + 2 * math.pi) if self.wraps else self.azimuth
        return self.radius, azimuth, self.elevation

    def _offsets(self, xyz: Tensor, hcs: Tensor) -> Tensor:
        offsets = hcs - hcs.new_tensor([low for low, _ in self.spans])[:, None]
        offsets[1].sub_(torch.floor(offsets[1] / (2 * math.pi)), alpha=2 * math.pi).clamp_(min=0)
        return offsets

    def _to_xy(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        return first * second.cos(), first * second.sin()

    def cell_sides(self, xy: Tensor) -> Tensor:
        return (xy.norm(dim=1) * self.steps[0] * self.steps[1]).sqrt()


@dataclass(frozen=True)
class CartesianGrid(Grid):
    """Spans in metres, and the bins along x, y and z."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]
    bins: tuple[int, ...]

    @classmethod
    def from_stock(cls, point_cloud_range: Sequence[float], voxel_size: Sequence[float]) -> "CartesianGrid":
        """The grid of one of mmdet3d's `voxel_layer`s."""
        x, y, z = zip(point_cloud_range[:3], point_cloud_range[3:], strict=True)
        return cls(
            x, y, z, tuple(round((high - low) / size) for (low, high), size in zip((x, y, z), voxel_size, strict=True))
        )

    @property
    def spans(self) -> tuple[tuple[float, float], ...]:
        return self.x, self.y, self.z

    def _offsets(self, xyz: Tensor, hcs: Tensor) -> Tensor:
        return xyz - xyz.new_tensor([low for low, _ in self.spans])[:, None]

    def _to_xy(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        return first, second

    def cell_sides(self, xy: Tensor) -> Tensor:
        return xy.new_full([len(xy)], math.sqrt(self.steps[0] * self.steps[1]))


def grids_of_config(
    grid: dict[str, Any] | None, voxel_layer: dict[str, Any] | None
) -> tuple[Grid, CartesianGrid | None]:
    """The grid that these arguments of `HCSDataPreprocessor` sort points into, and the stock one."""
    stock = (
        CartesianGrid.from_stock(voxel_layer["point_cloud_range"], voxel_layer["voxel_size"]) if voxel_layer else None
    )
    if grid:
        keys = [field.name for field in fields(HCSGrid)]
        if not {"radius", "bins"} <= grid.keys() <= set(keys) or any(np.ndim(value) != 1 for value in grid.values()):
            raise ValueError(
                f"A grid has a tuple for each of {', '.join(keys)}, of which the first two are needed; got {grid}"
            )
        spans: dict[str, Any] = {"z": stock.z} if stock else {}
        return HCSGrid(**spans | {key: tuple(value) for key, value in grid.items()}), stock
    if stock is None:
        raise ValueError("The data_preprocessor needs a `grid`, or a stock `voxel_layer`.")
    return stock, stock
