"""From the shared 3D features to a map from above, or to one in the range view."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import build_norm_layer
from torch import Tensor, nn

from .sparse_encoder import SparseStage
from .sparse_sites import Sites, halved


class ViewBranch(nn.Module):
    """Shortens one axis, folds what is left of it into the channels, and runs a 2D network of two stages.

    Its output has both stages side by side at the first one's size, with 2 x `channels` each.

    Args:
        in_channels: Of the shared features.
        length: Their cells along `axis`.
        axis: The one that this view looks along.
        equivariant: Whether the second stage dilates along the azimuth instead of striding. It sees as far, and
            costs twice as much, but a turn by an odd number of cells then only shifts its output.
        fold_channels: Of each sparse convolution that halves the axis.
        channels: Of the first stage. The second has twice as many, at stride 2.
        blocks: 3 x 3 convolutions after each stage's first.
        norm_cfg: The kind of 2D batch norm.
    """

    def __init__(
        self,
        in_channels: int,
        length: int,
        axis: int,
        equivariant: bool,
        fold_channels: Sequence[int],
        channels: int,
        blocks: int = 5,
        norm_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        norm_cfg = norm_cfg or {"type": "BN", "eps": 1e-3, "momentum": 0.01}
        widths = [in_channels, *fold_channels]
        self.axis, self.out_channels = axis, 4 * channels
        self.shorten = nn.ModuleList(
            SparseStage(before, width, [axis], 0, norm_cfg)
            for before, width in zip(widths, fold_channels, strict=False)
        )
        for _ in fold_channels:
            (length,) = halved([length])

        def block(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            norm = build_norm_layer(norm_cfg, layer.out_channels)[1]
            return nn.Sequential(layer, norm, nn.ReLU(inplace=True))

        def stage(before: int, width: int, stride: tuple[int, int], dilation: int) -> nn.Module:
            spread = (dilation, 1)
            rest = (nn.Conv2d(width, width, 3, 1, spread, spread, bias=False) for _ in range(blocks))
            return nn.Sequential(*map(block, [nn.Conv2d(before, width, 3, stride, 1, bias=False), *rest]))

        stride = (1, 2) if equivariant else (2, 2)
        self.fine = stage(widths[-1] * length, channels, (1, 1), 1)
        self.coarse = stage(channels, 2 * channels, stride, 2 if equivariant else 1)
        self.fine_out = block(nn.Conv2d(channels, 2 * channels, 1, bias=False))
        self.coarse_out = block(nn.ConvTranspose2d(2 * channels, 2 * channels, stride, stride, bias=False))

    def forward(self, features: Tensor, sites: Sites) -> Tensor:
        """Gives (B, 4 x `channels`, azimuth, radius or elevation)."""
        for stage in self.shorten:
            features, sites = stage(features, sites)
        fine = self.fine(sites.fold(features, self.axis))
        coarse = self.coarse_out(self.coarse(fine))
        return torch.cat([self.fine_out(fine), coarse[:, :, : fine.shape[2], : fine.shape[3]]], 1)
