"""The filled cells of a batch of 3D grids, and which of them a kernel joins.

Axes are in the order of `Voxels.coors`: elevation, azimuth, radius. Taps are in the order of `conv3d`'s weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from .sparse_products import Pairs
from .voxels import unravel

ELEVATION, AZIMUTH, RADIUS = AXES = (0, 1, 2)


def halved(shape: Sequence[int], axes: Sequence[int] = AXES) -> tuple[int, ...]:
    return tuple((size + 1) // 2 if axis in axes else size for axis, size in enumerate(shape))


@dataclass(frozen=True)
class Sites:
    """Attributes:
    coors: (V, 4), ascending and distinct: the cloud, then the place along each axis.
    shape: The cells along each axis.
    clouds: The size of the batch.
    wraps: Whether the first and the last azimuth are neighbours.
    """

    coors: Tensor
    shape: tuple[int, ...]
    clouds: int
    wraps: bool

    def _keys(self, places: Sequence[Tensor], shape: Sequence[int]) -> Tensor:
        """Ascending numbers for cells. The places broadcast against each other, with the sites first."""
        # Narrow keys sort in half the time.
        kind = torch.int32 if self.clouds * math.prod(shape) < 2**31 else torch.int64
        keys = self.coors[:, 0].to(kind).view(-1, *[1] * (places[0].ndim - 1))
        for place, size in zip(places, shape, strict=True):
            keys = keys * size + place
        return keys

    @cached_property
    def neighbours(self) -> Pairs:
        """The pairs of a 3 x 3 x 3 kernel whose outputs are these same sites."""
        # With a spare cell on each axis, a step over the edge finds nobody.
        spacious, count = [size + 1 for size in self.shape], len(self.coors)
        elevation, azimuth, radius = self.coors[:, 1:].T.contiguous()
        keys = self._keys([elevation, azimuth, radius], spacious)
        ended = torch.cat([keys, keys.new_full([1], torch.iinfo(keys.dtype).max)])
        own = torch.arange(count, dtype=torch.int32, device=keys.device)
        # The last column takes the writes of those that have no neighbour.
        table = own.new_full((27, count + 1), -1)
        table[13, :count] = own
        for tap in range(13):
            if tap % 3 == 0:
                turned = azimuth + (tap // 3 % 3 - 1)
                turned = turned % self.shape[AZIMUTH] if self.wraps else turned
                wanted = self._keys([elevation + (tap // 9 - 1), turned, radius - 1], spacious)
                # The three cells along the radius have consecutive keys, so one search serves them all.
                found = torch.searchsorted(keys, wanted, out_int32=True)
            hit = ended.index_select(0, found) == wanted + tap % 3
            table[tap, :count] = (found + 1) * hit - 1
            table[26 - tap].scatter_(0, torch.where(hit, found, count).long(), own)
            found = found + hit
        return Pairs(table[:, :count].T.contiguous(), count, mutual=True)

    def coarser(self, axes: Sequence[int] = AXES) -> tuple["Sites", Pairs]:
        """The outputs and pairs of a kernel with size 3, stride 2 and padding 1 on these axes, and size 1 on others."""
        shape, places = halved(self.shape, axes), []
        taps, reached = self.coors.new_zeros(1), self.coors.new_ones(1, dtype=torch.bool)
        for axis, place in enumerate(self.coors[:, 1:].T.contiguous()[..., None, None, None]):
            if axis in axes:
                # An even cell is one output's middle tap. An odd one is its last, and the next output's first.
                further = torch.arange(2, dtype=place.dtype, device=place.device).view(2, *[1] * (2 - axis))
                tap, place = (place & 1) + 1 - 2 * further, (place >> 1) + further
                place = place % shape[axis] if axis == AZIMUTH and self.wraps else place
                taps, reached = taps * 3 + tap, reached & (tap >= 0) & (place < shape[axis])
            places.append(place)
        kept = reached.flatten().nonzero()[:, 0]
        keys, outputs = self._keys(places, shape).flatten().index_select(0, kept).unique(return_inverse=True)
        table = self.coors.new_full((len(keys), 3 ** len(axes)), -1)
        cells = outputs * table.shape[1] + taps.flatten().index_select(0, kept)
        table.view(-1).scatter_(0, cells, (kept >> len(axes)).int())
        coors = unravel(keys, (self.clouds, *shape))
        return Sites(coors, shape, self.clouds, self.wraps), Pairs(table, len(self.coors))

    def fold(self, features: Tensor, axis: int) -> Tensor:
        """Features (V, C) to maps (B, cells along `axis` x C, azimuth, the remaining axis), channels last in memory."""
        order = (AZIMUTH, RADIUS if axis == ELEVATION else ELEVATION, axis)
        shape = [self.shape[index] for index in order]
        cells = self._keys([self.coors[:, 1 + index] for index in order], shape).long()
        dense = features.new_zeros(self.clouds * math.prod(shape), features.shape[1]).index_copy_(0, cells, features)
        return dense.view(self.clouds, *shape[:2], -1).permute(0, 3, 1, 2)
