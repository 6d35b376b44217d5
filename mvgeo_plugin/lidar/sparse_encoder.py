"""CVCNet's shared 3D CNN, in plain PyTorch."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .point_norm import build_row_norm, normalised
from .sparse_products import Pairs, convolve
from .sparse_sites import AXES, Sites, halved


class SparseConv(nn.Module):
    """A convolution with weights (taps, in, out), and its batch norm."""

    def __init__(self, in_channels: int, out_channels: int, taps: int, norm_cfg: dict[str, Any] | None) -> None:
        super().__init__()
        bound = (taps * in_channels) ** -0.5
        self.weight = nn.Parameter(torch.empty(taps, in_channels, out_channels).uniform_(-bound, bound))
        self.norm = build_row_norm(out_channels, norm_cfg)

    def forward(self, features: Tensor, pairs: Pairs) -> Tensor:
        return normalised(partial(convolve, features, pairs=pairs), self.weight, self.norm, len(pairs.table))


class SparseStage(nn.Module):
    """An entry convolution with stride 2 along `axes`, or 1 if there are none, and then residual blocks."""

    def __init__(
        self, in_channels: int, channels: int, axes: Sequence[int], blocks: int, norm_cfg: dict[str, Any] | None
    ) -> None:
        super().__init__()
        self.axes = axes
        self.entry = SparseConv(in_channels, channels, 3 ** len(axes or AXES), norm_cfg)
        self.layers = nn.ModuleList(SparseConv(channels, channels, 27, norm_cfg) for _ in range(2 * blocks))

    def forward(self, features: Tensor, sites: Sites) -> tuple[Tensor, Sites]:
        sites, pairs = sites.coarser(self.axes) if self.axes else (sites, sites.neighbours)
        features = self.entry(features, pairs).relu_()
        for first, second in zip(self.layers[::2], self.layers[1::2], strict=True):
            features = second(first(features, sites.neighbours).relu_(), sites.neighbours).add_(features).relu_()
        return features, sites


class HCSSparseEncoder(nn.Module):
    """Stages of 3 x 3 x 3 sparse convolutions. Each after the first halves all three axes.

    Args:
        in_channels: Of a voxel's feature.
        channels: Of each stage.
        blocks: Residual blocks in each stage: one number, or one for each.
        norm_cfg: The kind of batch norm.
    """

    def __init__(
        self,
        in_channels: int,
        channels: Sequence[int] = (16, 32, 64, 128),
        blocks: int | Sequence[int] = 2,
        norm_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        counts = [blocks] * len(channels) if isinstance(blocks, int) else blocks
        if not channels or len(counts) != len(channels):
            raise ValueError(f"Expected channels and blocks for the same stages, got {channels} and {blocks}")
        self.out_channels, self.stride = channels[-1], 2 ** (len(channels) - 1)
        self.stages = nn.ModuleList(
            SparseStage(before, width, AXES if index else (), count, norm_cfg)
            for index, (before, width, count) in enumerate(
                zip([in_channels, *channels], channels, counts, strict=False)
            )
        )

    def out_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        for _ in self.stages[1:]:
            shape = halved(shape)
        return shape

    def forward(self, features: Tensor, sites: Sites) -> tuple[Tensor, Sites]:
        for stage in self.stages:
            features, sites = stage(features, sites)
        return features, sites
