"""From polar maps to the Cartesian ones that stock heads expect."""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.logging import print_log
from mmengine.model import BaseModule
from torch import Tensor, nn

from ..geometry.arrays import as_float_tensor
from ..geometry.sampling import SamplingTable
from ..registry import build_model
from .grids import CartesianGrid, Grid, HCSGrid
from .wiring import GridOwner, GridUser


def polar_table(polar: Grid, target: CartesianGrid, stride: int, device: torch.device) -> SamplingTable:
    """Samples a map of `polar` at the cells of a map of `target`, both coarser than their grid by `stride`."""
    rows, columns = (count // stride for count in target.map_shape)
    places, inside = polar.locate_from_above(target.cell_middles(stride, device)[:rows, :columns, None])
    size = (polar.bins[0] // stride, polar.bins[1] // stride)
    return SamplingTable(places / stride - 0.5, inside, size, wrap_rows=polar.wraps)


class CartesianNeck(GridUser, BaseModule):
    """Runs a stock neck on polar maps, then resamples each to the map that the stock detector would have made.

    Cells outside the polar grid are 0. On a Cartesian grid it only runs the neck.

    Args:
        neck: The stock neck's config.
    """

    gives_cartesian_maps = True
    grids: tuple[Grid, CartesianGrid] | None = None

    def __init__(self, neck: dict[str, Any] | None = None) -> None:
        super().__init__()
        self.neck = build_model(neck) if neck else nn.Identity()
        self._tables: dict[tuple[int, torch.device], SamplingTable] = {}

    def use_grids(self, owner: GridOwner) -> None:
        if owner.head_grid is None:
            raise ValueError("CartesianNeck needs the stock `voxel_layer` in the preprocessor: do not delete it.")
        self.grids = (owner.grid, owner.head_grid)
        reach = max(map(abs, owner.head_grid.x + owner.head_grid.y))
        if isinstance(owner.grid, HCSGrid) and owner.grid.radius[1] < 0.95 * reach:
            blind = f"The grid ends at {owner.grid.radius[1]:g} m and the head's map at {reach:g} m."
            print_log(blind, "current", logging.WARNING)

    def forward(self, maps: Sequence[Tensor]) -> Sequence[Tensor]:
        if self.grids is None:
            raise ValueError("CartesianNeck needs HCSDataPreprocessor as the model's data_preprocessor.")
        if self.grids[0] == self.grids[1]:
            return self.neck(maps)
        for level in maps:
            self._exact_stride(level, self.grids[0])
        return [self._resample(level, *self.grids) for level in self.neck(maps)]

    @staticmethod
    def _exact_stride(maps: Tensor, grid: Grid) -> int:
        """Unlike `Grid.stride_of`, this allows no overhang: `polar_table` divides the bins by it."""
        stride = round(grid.map_shape[0] / maps.shape[2])
        if (maps.shape[2] * stride, maps.shape[3] * stride) != grid.map_shape:
            raise ValueError(
                f"The bins of radius and azimuth must be multiples of the stride {stride}, got {grid.bins}"
            )
        return stride

    def _resample(self, maps: Tensor, polar: Grid, target: CartesianGrid) -> Tensor:
        key = (self._exact_stride(maps, polar), maps.device)
        if key not in self._tables:
            with torch.inference_mode(False):
                self._tables[key] = polar_table(polar, target, *key)
        # The clouds of a batch go through the table together, as further channels.
        rows = as_float_tensor(maps).permute(2, 3, 0, 1).flatten(2).flatten(0, 1)
        sampled = self._tables[key](rows)[:, :, 0].unflatten(2, maps.shape[:2])
        return sampled.permute(2, 0, 1, 3).contiguous().permute(0, 3, 1, 2)
