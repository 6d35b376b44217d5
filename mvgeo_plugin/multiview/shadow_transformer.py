"""The shadow transformer of MVDeTr (Hou and Zheng, ACM Multimedia 2021), in plain PyTorch."""

import math
from collections.abc import Sequence

import torch
from mmengine.model import BaseModule
from torch import Tensor, nn
from torch.nn.functional import grid_sample, interpolate

from .structures import GroundViews


def _cell_centres(shape: Sequence[int], device: torch.device) -> Tensor:
    """(rows * columns, 2) as (x, y), each from 0 to 1 across the map."""
    y, x = ((torch.arange(count, device=device) + 0.5) / count for count in shape)
    return torch.cartesian_prod(y, x).flip(1)


def _position_code(centres: Tensor, channels: int) -> Tensor:
    rates = 2 * math.pi / 10000 ** (torch.arange(channels // 4, device=centres.device) / (channels // 4))
    angles = (centres[..., None] * rates).flatten(1)
    return torch.cat([angles.sin(), angles.cos()], 1)


class CameraAttention(nn.Module):
    """Deformable attention with cameras for levels: each token reads a few places near its own in every camera."""

    def __init__(self, channels: int, num_cameras: int, heads: int, points: int) -> None:
        super().__init__()
        self.layout = (heads, num_cameras, points)
        self.to_values = nn.Linear(channels, channels)
        self.to_offsets = nn.Linear(channels, 2 * math.prod(self.layout))
        self.to_weights = nn.Linear(channels, math.prod(self.layout))
        self.to_output = nn.Linear(channels, channels)
        # At first each head looks its own way, one cell farther with each point, and weighs all alike.
        angles = torch.arange(heads) * 2 * math.pi / heads
        ways = nn.functional.normalize(torch.stack([angles.cos(), angles.sin()], 1), p=math.inf)
        offsets = ways[:, None, None] * torch.arange(1, points + 1)[:, None]
        self.to_offsets.bias = nn.Parameter(offsets.expand(*self.layout, 2).flatten())
        for weights in (self.to_offsets.weight, self.to_weights.weight, self.to_weights.bias):
            nn.init.zeros_(weights)
        for layer in (self.to_values, self.to_output):
            nn.init.xavier_uniform_(layer.weight)

    def forward(self, queries: Tensor, tokens: Tensor, shape: Sequence[int], camera_ids: Sequence[int]) -> Tensor:
        """Takes and gives (present cameras, rows * columns, C)."""
        heads, flat = self.layout[0], queries.flatten(0, 1)
        values = self.to_values(tokens).float().transpose(1, 2).reshape(len(tokens), heads, -1, *shape)
        # As (cameras, heads, points, queries), so that the sum over points runs along whole rows.
        weights = self.to_weights(flat).T.unflatten(0, self.layout)[:, camera_ids]
        weights = weights.flatten(1, 2).softmax(1).view_as(weights).unbind(1)
        offsets = self.to_offsets(flat).float().unflatten(1, (*self.layout, 2)).permute(2, 1, 3, 0, 4).unbind()
        own_places = 2 * _cell_centres(shape, flat.device).repeat(len(tokens), 1) - 1
        cell = own_places.new_tensor([2 / shape[1], 2 / shape[0]])
        read = values.new_zeros(())
        for camera, view, weight in zip(camera_ids, values, weights, strict=True):
            samples = grid_sample(view, torch.addcmul(own_places, offsets[camera], cell), align_corners=False)
            read = read + (samples * weight[:, None]).sum(2)
        return self.to_output(read.flatten(0, 1).T).view_as(tokens)


class _Layer(nn.Module):
    def __init__(self, attention: CameraAttention, channels: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.attention = attention
        self.feedforward = nn.Sequential(
            nn.Linear(channels, feedforward),
            nn.ReLU(inplace=True),
            nn.Dropout(dropout),
            nn.Linear(feedforward, channels),
        )
        self.norms = nn.ModuleList([nn.LayerNorm(channels), nn.LayerNorm(channels)])
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor, code: Tensor, shape: Sequence[int], camera_ids: Sequence[int]) -> Tensor:
        tokens = self.norms[0](tokens + self.dropout(self.attention(tokens + code, tokens, shape, camera_ids)))
        return self.norms[1](tokens + self.dropout(self.feedforward(tokens)))


class ShadowTransformerFusion(BaseModule):
    """Fuses the cameras of a fixed rig by attention at half the ground map's resolution.

    Args:
        in_channels: Of each camera's ground map.
        num_cameras: Of the whole rig. A missing camera has no tokens, and gets no attention.
        channels: Of the tokens and of the output.
        layers: Of attention.
        heads: Of each layer.
        points: That each head reads in each camera.
        feedforward: The hidden channels of each layer's MLP.
        dropout: Inside the layers.
    """

    def __init__(
        self,
        in_channels: int,
        num_cameras: int,
        channels: int = 128,
        layers: int = 3,
        heads: int = 8,
        points: int = 4,
        feedforward: int = 512,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        if channels % math.lcm(4, heads):
            raise ValueError(f"channels must be a multiple of 4 and of heads, got {channels=}, {heads=}")
        self.to_tokens = nn.Conv2d(in_channels, channels, 3, stride=2, padding=1)
        self.camera_codes = nn.Parameter(torch.randn(num_cameras, channels))
        self.layers = nn.ModuleList(
            _Layer(CameraAttention(channels, num_cameras, heads, points), channels, feedforward, dropout)
            for _ in range(layers)
        )
        self.merge = nn.Linear(num_cameras * channels, channels)
        self.refine = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, views: GroundViews) -> Tensor:
        num_cameras, channels = self.camera_codes.shape
        views.check_rig_size(num_cameras)
        halved = [self.to_tokens(ground).relu() for ground in views.maps]
        shape = halved[0].shape[2:]
        tokens = torch.cat([ground.flatten(2).transpose(1, 2) for ground in halved])
        code = _position_code(_cell_centres(shape, tokens.device), channels) + self.camera_codes[views.camera_ids, None]
        for layer in self.layers:
            tokens = layer(tokens, code, shape, views.camera_ids)
        merged = self.merge(torch.cat(views.in_rig_order(list(tokens), num_cameras), 1)).relu()
        ground = merged.view(1, *shape, channels).permute(0, 3, 1, 2)
        return self.refine(interpolate(ground, views.grid.shape, mode="bilinear")).relu()
