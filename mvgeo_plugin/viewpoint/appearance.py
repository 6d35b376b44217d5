"""A box's alpha from the detector's features under it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import MultiScaleRoIAlign

from ..geometry.angles import angle_from_axis

_SIDE = 7


class AppearanceBranch(nn.Module):
    """Regresses cos and sin of alpha and of twice alpha. It works out the levels' strides by itself.

    Args:
        in_channels: Of each of the neck's levels.
        levels: So many of the finest are pooled from.
        channels: Of its convolution. The hidden layer has four times as many.
        jitter: In training, each side of a true box moves by about this share of its size.
        copies: So many such boxes are made of each.
    """

    def __init__(
        self,
        in_channels: int,
        levels: int = 4,
        channels: int = 64,
        jitter: float = 0.06,
        copies: int = 4,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.in_channels, self.jitter, self.copies, self.loss_weight = in_channels, jitter, copies, loss_weight
        self.pool = MultiScaleRoIAlign(list(map(str, range(levels))), _SIDE, sampling_ratio=2)
        self.body = nn.Sequential(
            nn.Conv2d(in_channels, channels, 3, bias=False), nn.GroupNorm(1, channels), nn.ReLU(), nn.Flatten()
        )
        self.hidden = nn.Linear(channels * (_SIDE - 2) ** 2, 4 * channels)
        # Pooling to a square hides the box's shape, which says much of the angle.
        self.shape = nn.Linear(1, 4 * channels, bias=False)
        self.out = nn.Linear(4 * channels, 4)

    def forward(self, levels: Sequence[Tensor], boxes: list[Tensor], input_size: tuple[int, ...]) -> Tensor:
        """Each image's boxes, in the pixels of the network's input (height, width), to (N, 4)."""
        maps = {str(index): level for index, level in enumerate(levels[: len(self.pool.featmap_names)])}
        if (channels := [level.shape[1] for level in maps.values()]) != [self.in_channels] * len(maps):
            raise ValueError(
                f"The appearance branch's in_channels is {self.in_channels}, but the levels have {channels}"
            )
        joined = torch.cat(boxes)
        width, height = (joined[:, 2:] - joined[:, :2]).clamp(min=1).T
        hidden = self.hidden(self.body(self.pool(maps, boxes, [input_size]))) + self.shape(
            (width / height).log()[:, None]
        )
        return self.out(hidden.relu()).float()

    def loss(
        self, levels: Sequence[Tensor], boxes: list[Tensor], alphas: list[Tensor], input_size: tuple[int, ...]
    ) -> Tensor:
        copies = [own.repeat_interleave(self.copies, 0) for own in boxes]
        moved = [own + self.jitter * torch.randn_like(own) * (own[:, 2:] - own[:, :2]).repeat(1, 2) for own in copies]
        true = torch.cat(alphas).repeat_interleave(self.copies)
        targets = torch.stack([true.cos(), true.sin(), (2 * true).cos(), (2 * true).sin()], 1)
        errors = functional.smooth_l1_loss(self(levels, moved, input_size), targets, reduction="sum", beta=0.1)
        return self.loss_weight * errors / max(1, 2 * len(true))

    def predict(self, levels: Sequence[Tensor], boxes: list[Tensor], input_size: tuple[int, ...]) -> Tensor:
        return angle_from_axis(*self(levels, boxes, input_size).split(2, 1))
