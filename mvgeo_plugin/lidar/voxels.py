"""Sorting points into voxels, with no cap, no padding, and nothing of the grid's size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..geometry.arrays import as_float_tensor
from .grids import Grid, to_hcs


@dataclass(frozen=True)
class Voxels:
    """The P points of a batch that lie in the grid, and the V voxels that they fill.

    Attributes:
        features: (3 + D, P): radius, azimuth and elevation, then each point's own D values.
        places: (3, P), in bins along the grid's axes.
        index: (P,), each point's voxel.
        coors: (V, 4), ascending, in mmdet3d's order: the cloud, then the third, second and first axis.
        counts: (V,), the points in each.
        not_finite: How many points were left out for a NaN or an infinite value.
    """

    features: Tensor
    places: Tensor
    index: Tensor
    coors: Tensor
    counts: Tensor
    not_finite: int = 0

    def mean(self, values: Tensor) -> Tensor:
        """The points' values (C, P) to their voxels' means (C, V)."""
        sums = values.new_zeros(len(values), len(self.counts))
        return sums.scatter_add_(1, self.index.expand_as(values), values) / self.counts.clamp(min=1)


def unravel(keys: Tensor, shape: Sequence[int]) -> Tensor:
    """Flat indices (N,) to coordinates (N, len(shape)) in int32. torch has no `unravel_index` before 2.2."""
    strides = keys.new_tensor([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])
    return (keys[:, None] // strides % keys.new_tensor(shape)).int()


def voxelize(clouds: Sequence[Any], grid: Grid) -> Voxels:
    """Takes clouds (n, D) whose first three values are x, y and z, as arrays or tensors.

    Example:
        >>> from mvgeo_plugin.lidar import HCSGrid
        >>> cloud = [[-5.0, 0.0, 0.0], [-5.0, -0.0, 1.0], [0.0, 2.5, 0.0]]
        >>> voxelize([cloud], HCSGrid(radius=(0, 10), bins=(10, 6, 1))).coors.tolist()
        [[0, 0, 0, 5], [0, 0, 4, 2]]
    """
    tensors = [as_float_tensor(cloud).float() for cloud in clouds]
    if len({tensor.shape[1:] for tensor in tensors}) != 1 or tensors[0].ndim != 2 or tensors[0].shape[1] < 3:
        raise ValueError(f"Expected clouds of shape (n, D) with one D >= 3, got {[tuple(t.shape) for t in tensors]}")
    values = torch.cat([tensor.T for tensor in tensors], 1).contiguous()
    hcs = to_hcs(values[:3])
    places, inside = grid.locate(values[:3], hcs)
    finite = (values * 0).sum(0) == 0
    kept = (inside & finite).nonzero()[:, 0]

    def take(rows: Tensor) -> Tensor:
        return rows.gather(1, kept.expand(len(rows), -1))

    places = take(places)
    ends = torch.tensor([len(tensor) for tensor in tensors], device=kept.device).cumsum(0)
    keys = torch.bucketize(kept, ends, right=True)
    for place, count in zip(reversed(places.unbind()), reversed(grid.bins), strict=True):
        keys = keys * count + place.long()
    # Narrow keys sort in half the time.
    keys = keys.int() if len(tensors) * math.prod(grid.bins) < 2**31 else keys
    filled, index, counts = keys.unique(return_inverse=True, return_counts=True)
    coors = unravel(filled, (len(tensors), *reversed(grid.bins)))
    return Voxels(torch.cat([take(hcs), take(values)]), places, index, coors, counts, len(finite) - int(finite.sum()))
