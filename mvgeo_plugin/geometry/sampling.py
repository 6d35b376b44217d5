"""Bilinear sampling at fixed places, as a sparse matrix that is built once and applied to many maps."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def _starts(counts: Tensor) -> Tensor:
    return (counts.cumsum(0) - counts).int()


class SamplingTable:
    """Each output row is a weighted sum of up to four rows of a channels-last feature map.

    Both directions are gathers of whole rows, which vectorise and, unlike `grid_sample`'s backward pass,
    give the same sums on every run. Points that are not seen cost nothing.

    Args:
        points: (..., Z, 2) as (column, row) on the map. Within half a cell of its edge, the edge's value holds.
        seen: (..., Z). The other points give 0.
        size: The map's (width, height).
        layered: Whether the map has a layer for each of the Z points, as (height, width, Z, C).
        wrap_rows: Whether the first row follows the last, as on a full circle.
    """

    def __init__(
        self, points: Tensor, seen: Tensor, size: tuple[int, int], layered: bool = False, wrap_rows: bool = False
    ) -> None:
        layers = seen.shape[-1] if layered else 1
        self.seen = seen
        self.source_rows = size[0] * size[1] * layers
        self.targets = seen.flatten().nonzero()[:, 0].int()
        place = points.flatten(0, -2)[self.targets]
        low = place.floor()
        x, y = torch.stack([low, low + 1], -1).int().unbind(1)
        x, y = x.clamp(0, size[0] - 1), y % size[1] if wrap_rows else y.clamp(0, size[1] - 1)
        share_x, share_y = torch.stack([1 - (place - low), place - low], -1).float().unbind(1)
        pixels = y[:, :, None] * size[0] + x[:, None, :]
        self.sources = (pixels * layers + self.targets[:, None, None] % layers).flatten()
        self.weights = (share_y[:, :, None] * share_x[:, None, :]).flatten()
        self.starts = _starts(4 * seen.flatten())

    @cached_property
    def _transposed(self) -> tuple[Tensor, Tensor, Tensor]:
        order = self.sources.argsort(stable=True)
        counts = self.sources.bincount(minlength=self.source_rows)
        return self.targets[order // 4], _starts(counts), self.weights[order]

    def gather(self, rows: Tensor, transposed: bool = False) -> Tensor:
        indices, starts, weights = self._transposed if transposed else (self.sources, self.starts, self.weights)
        return embedding_bag(indices, rows.contiguous(), starts, mode="sum", per_sample_weights=weights.to(rows))

    def __call__(self, rows: Tensor) -> Tensor:
        """The map's rows (height * width [* Z], C) to the points' values (..., Z, C)."""
        return _Sample.apply(rows, self).unflatten(0, self.seen.shape)


class _Sample(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, table: SamplingTable) -> Tensor:
        context.table = table
        return table.gather(rows.detach())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.table.gather(gradient, transposed=True), None
