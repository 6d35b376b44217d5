"""The soft choice of a height for each pixel, from SHOT (Song et al., ICCV 2021)."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor, nn

from ..geometry import GroundGrid
from .projection import GroundProjector
from .structures import GroundViews, MultiViewSample


class HeightSelectionProjector(GroundProjector):
    """Shares each pixel's features among the heights by a learnt softmax, warps each share at its height,
    and sums the shares after a 3 x 3 convolution of each.

    Args:
        in_channels: Of the image features.
        heights: In metres.
        hidden_channels: Of the layer that chooses.
        out_channels: Of each camera's ground map. By default `in_channels`.
    """

    layered = True

    def __init__(
        self,
        in_channels: int,
        heights: Sequence[float] = (0.0, 0.1, 0.2, 0.3),
        hidden_channels: int = 64,
        out_channels: int | None = None,
    ) -> None:
        super().__init__(heights)
        self.choose = nn.Sequential(
            nn.Conv2d(in_channels, hidden_channels, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(hidden_channels, len(heights), 1),
        )
        # One convolution of all shares' channels is the sum of one for each share.
        self.merge = nn.Conv2d(len(heights) * in_channels, out_channels or in_channels, 3, padding=1)

    def forward(self, features: Tensor, sample: MultiViewSample, grid: GroundGrid) -> GroundViews:
        shares = self.choose(features).softmax(1).permute(0, 2, 3, 1).contiguous()
        views = self._warp(shares[..., None] * features.permute(0, 2, 3, 1)[..., None, :], sample, grid)
        seen = [mask.any(0, keepdim=True) for mask in views.seen]
        maps = [self.merge(ground) * mask for ground, mask in zip(views.maps, seen, strict=True)]
        return replace(views, maps=maps, seen=seen)
