"""From the points of each voxel to one feature vector, and from pillars to a map."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .point_norm import build_row_norm, normalised
from .voxels import Voxels
from .wiring import GridOwner, GridUser

# So many points' outputs fit a processor's cache, and need no fresh memory.
_CPU_CHUNK = 4096
_MAX_MAP_VALUES = 2**32
_NO_PREPROCESSOR = "needs HCSDataPreprocessor as the model's data_preprocessor"


def _raise_to(pooled: Tensor, index: Tensor, values: Tensor) -> Tensor:
    """Lifts each row of `pooled` to the maximum of its points' values. From zeros, that includes the ReLU."""
    return pooled.scatter_reduce_(0, index[:, None].expand_as(values), values.to(pooled), "amax")


class _PointLayer(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, norm_cfg: dict[str, Any] | None) -> None:
        super().__init__()
        self.linear = nn.Linear(in_channels, out_channels, bias=False)
        self.norm = build_row_norm(out_channels, norm_cfg)

    def forward(self, points: Tensor) -> Tensor:
        """(P, in) to (P, out), before the ReLU."""
        return normalised(points.mm, self.linear.weight.T, self.norm, len(points))


class HCSVoxelEncoder(GridUser, nn.Module):
    """PointPillars' encoder on real points alone, for HCS and Cartesian grids alike.

    A point's inputs are its radius, azimuth and elevation, its own values, its offset from its voxel's
    middle, and its offset from the mean of that voxel's points.

    Args:
        in_channels: The values of a point as loaded, x, y and z included.
        feat_channels: Of each layer. From the second on, a point also gets its voxel's maximum. With no layer,
            a voxel's feature is the mean of its points' first 3 + `in_channels` inputs.
        norm_cfg: The kind of batch norm.
        local_frame: Leaves the azimuth, x and y out of the inputs, so that a turn of the scan only shifts the map.
    """

    def __init__(
        self,
        in_channels: int = 4,
        feat_channels: Sequence[int] = (64,),
        norm_cfg: dict[str, Any] | None = None,
        local_frame: bool = False,
    ) -> None:
        super().__init__()
        self.in_channels, self.local_frame = in_channels, local_frame
        self.out_channels = feat_channels[-1] if feat_channels else 3 + in_channels
        inputs = [in_channels + (6 if local_frame else 9), *(2 * channels for channels in feat_channels)]
        self.layers = nn.ModuleList(_PointLayer(*sizes, norm_cfg) for sizes in zip(inputs, feat_channels, strict=False))

    def forward(self, voxels: Voxels, *stock_arguments: Any) -> Tensor:
        """Gives (V, C)."""
        if not isinstance(voxels, Voxels):
            raise ValueError(f"HCSVoxelEncoder {_NO_PREPROCESSOR}.")
        if len(voxels.features) != 3 + self.in_channels:
            raise ValueError(f"in_channels is {self.in_channels}, but a point has {len(voxels.features) - 3} values")
        if not self.layers:
            inputs = self.point_inputs(voxels).T[: self.out_channels] if self.local_frame else voxels.features
            return voxels.mean(inputs).T.contiguous()

        points, index = self.point_inputs(voxels), voxels.index
        *first, last = self.layers
        for layer in first:
            points = layer(points).relu()
            pooled = _raise_to(points.new_zeros(len(voxels.counts), points.shape[1]), index, points)
            points = torch.cat([points, pooled.index_select(0, index)], 1)
        in_chunks = points.is_cpu and not (self.training or torch.is_grad_enabled())
        size = _CPU_CHUNK if in_chunks else max(len(points), 1)
        pooled = points.new_zeros(len(voxels.counts), self.out_channels)
        for chunk, chunk_index in zip(points.split(size), index.split(size), strict=True):
            _raise_to(pooled, chunk_index, last(chunk))
        return pooled

    def point_inputs(self, voxels: Voxels) -> Tensor:
        """(P, inputs). Offsets are in bins, but the last is z's, in metres."""
        in_voxel = voxels.places.frac() - 0.5
        local = torch.cat([in_voxel[:2], voxels.features[5:6]])
        from_mean = local - voxels.mean(local).gather(1, voxels.index.expand_as(local))
        inputs = torch.cat([voxels.features, in_voxel, from_mean])
        # Radius, x and y in tens of metres, or they would drown the rest at the start of training.
        inputs[0].mul_(0.1)
        inputs[3:5].mul_(0.1)
        return (inputs[[0, 2, *range(5, len(inputs))]] if self.local_frame else inputs).T


class HCSPillarScatter(GridUser, nn.Module):
    """Lays pillars out as maps (B, C, azimuth, radius), or (B, C, y, x), channels last in memory."""

    shape: tuple[int, int] | None = None

    def use_grids(self, owner: GridOwner) -> None:
        if owner.grid.bins[2] != 1:
            raise ValueError(f"Pillars have one bin along the third axis, but the grid's bins are {owner.grid.bins}")
        self.shape = owner.grid.map_shape

    def forward(self, features: Tensor, coors: Tensor, batch_size: int | Tensor) -> Tensor:
        if self.shape is None:
            raise ValueError(f"HCSPillarScatter {_NO_PREPROCESSOR}.")
        (rows, columns), cloud, row, column = self.shape, coors[:, 0].long(), coors[:, 2], coors[:, 3]
        if rows * columns * features.shape[1] > _MAX_MAP_VALUES:
            raise ValueError(f"A map of {features.shape[1]} x {rows} x {columns} exceeds {_MAX_MAP_VALUES} values")
        maps = features.new_zeros(int(batch_size) * rows * columns, features.shape[1])
        maps.index_copy_(0, (cloud * rows + row) * columns + column, features)
        return maps.view(-1, rows, columns, features.shape[1]).permute(0, 3, 1, 2)
