"""The arithmetic of a sparse convolution: gather rows, multiply by each tap's weights, and sum per output row."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

# So many output rows' products stay in a processor's cache. A GPU prefers few, large calls.
_CPU_ROWS, _GPU_ROWS = 1024, 2**18


class _Chunk(NamedTuple):
    """The pairs of some consecutive output rows, ordered by tap.

    Attributes:
        sources: Each pair's input row.
        per_tap: How many pairs each tap has.
        by_row: The pairs' numbers, ordered by output row.
        starts: Where each output row's pairs begin in `by_row`.
    """

    sources: Tensor
    per_tap: list[int]
    by_row: Tensor
    starts: Tensor


class Pairs:
    """Which input row each output row reads through each tap of a kernel.

    Args:
        table: (outputs, taps), the input rows, and -1 where there is none.
        inputs: The number of input rows.
        mutual: Whether inputs and outputs are the same sites, so that a pair reversed is one of the opposite tap.
    """

    def __init__(self, table: Tensor, inputs: int, mutual: bool = False) -> None:
        self.table, self.inputs, self.mutual = table, inputs, mutual
        self.rows = _CPU_ROWS if table.is_cpu else _GPU_ROWS
        self.chunks = [self._chunk(part) for part in table.split(self.rows)] if len(table) else []

    @staticmethod
    def _chunk(table: Tensor) -> _Chunk:
        filled = table >= 0
        flat = filled.flatten().nonzero()[:, 0]
        per_row = filled.sum(1, dtype=torch.int32)
        by_tap = filled.T.contiguous()
        by_row = by_tap.flatten().cumsum(0, dtype=torch.int32).view_as(by_tap).T.flatten().index_select(0, flat) - 1
        sources = torch.empty_like(by_row).scatter_(0, by_row.long(), table.flatten().index_select(0, flat))
        return _Chunk(sources, by_tap.sum(1).tolist(), by_row, per_row.cumsum(0, dtype=torch.int32) - per_row)

    @cached_property
    def reverse(self) -> "Pairs":
        """The same pairs, from the outputs to the inputs."""
        row, tap = (self.table >= 0).nonzero().T
        table = self.table.new_full((self.inputs, self.table.shape[1]), -1)
        table[self.table[row, tap], tap] = row.int()
        return Pairs(table, len(self.table))

    def products(self, features: Tensor, weight: Tensor, out: Tensor) -> Iterator[tuple[Tensor, _Chunk, slice]]:
        """Fills `out` chunk by chunk, and yields each one's gathered features, the chunk, and its rows."""
        most = max((len(chunk.sources) for chunk in self.chunks), default=0)
        gathered, multiplied = features.new_empty(most, weight.shape[1]), features.new_empty(most, weight.shape[2])
        matrices = weight.contiguous().unbind()
        for index, chunk in enumerate(self.chunks):
            count, rows = len(chunk.sources), slice(index * self.rows, (index + 1) * self.rows)
            read = torch.index_select(features, 0, chunk.sources, out=gathered[:count])
            for part, matrix, into in zip(
                read.split(chunk.per_tap), matrices, multiplied[:count].split(chunk.per_tap), strict=True
            ):
                torch.mm(part, matrix, out=into)
            out[rows] = functional.embedding_bag(chunk.by_row, multiplied, chunk.starts, mode="sum")
            yield read, chunk, rows


class _Convolve(torch.autograd.Function):
    """Autograd would keep every gathered row for the backward pass. This keeps the input alone."""

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor, pairs: Pairs) -> Tensor:
        context.save_for_backward(features, weight)
        context.pairs = pairs
        out = features.new_empty(len(pairs.table), weight.shape[2])
        for _ in pairs.products(features, weight, out):
            pass
        return out

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        (features, weight), pairs = context.saved_tensors, context.pairs
        back, weight = (pairs, weight.flip(0)) if pairs.mutual else (pairs.reverse, weight)
        of_features, of_weight = torch.empty_like(features), torch.zeros_like(weight)
        for read, chunk, rows in back.products(upstream.contiguous(), weight.mT, of_features):
            own = features[rows].index_select(0, (back.table[rows].T >= 0).nonzero()[:, 1])
            for total, left, right in zip(
                of_weight, own.T.split(chunk.per_tap, 1), read.split(chunk.per_tap), strict=True
            ):
                torch.addmm(total, left, right, out=total)
        return of_features, of_weight.flip(0) if pairs.mutual else of_weight, None


def convolve(features: Tensor, weight: Tensor, pairs: Pairs) -> Tensor:
    """Features (inputs, C) and weights (taps, C, D) to (outputs, D)."""
    return _Convolve.apply(features.contiguous(), weight.to(features.dtype), pairs)
