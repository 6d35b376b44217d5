"""A plain stack of convolutions, for a small backbone, a neck, or the ground."""

from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn


def _per_layer(value: int | Sequence[int], count: int, what: str) -> Sequence[int]:
    values = [value] * count if isinstance(value, int) else value
    if len(values) != count:
        raise ValueError(f"{what} needs one value, or one for each of the {count} layers, got {value}")
    return values


class ConvStack(BaseModule):
    """Convolutions, each followed by a ReLU. Of a backbone's several maps it takes the last.

    Args:
        in_channels: Of the input.
        channels: Of each layer's output.
        kernel_sizes: One for all layers, or one for each. So are `dilations` and `strides`.
        batch_norm: Whether a batch norm follows each convolution.
        dropout: The share of the input's channels that is dropped in training.
    """

    def __init__(
        self,
        in_channels: int,
        channels: Sequence[int],
        kernel_sizes: int | Sequence[int] = 3,
        dilations: int | Sequence[int] = 1,
        strides: int | Sequence[int] = 1,
        batch_norm: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.dropout = nn.Dropout2d(dropout)
        self.layers = nn.Sequential()
        for before, after, size, dilation, stride in zip(
            [in_channels, *channels[:-1]],
            channels,
            _per_layer(kernel_sizes, len(channels), "kernel_sizes"),
            _per_layer(dilations, len(channels), "dilations"),
            _per_layer(strides, len(channels), "strides"),
            strict=True,
        ):
            convolution = nn.Conv2d(before, after, size, stride, dilation * (size // 2), dilation, bias=not batch_norm)
            nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
            self.layers.extend([convolution, *([nn.BatchNorm2d(after)] if batch_norm else []), nn.ReLU(inplace=True)])

    def forward(self, features: Tensor | Sequence[Tensor]) -> Tensor:
        maps = features if isinstance(features, Tensor) else features[-1]
        if maps.shape[1] != self.in_channels:
            raise ValueError(f"A ConvStack with in_channels={self.in_channels} is given {maps.shape[1]} channels")
        return self.layers(self.dropout(maps.contiguous(memory_format=torch.channels_last)))
