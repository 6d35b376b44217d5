"""Several cameras in one world."""

from collections.abc import Iterable
from typing import Any, Self

import torch
from torch import Tensor

from .arrays import as_vectors, in_kind
from .cameras import Camera


class Rig(tuple[Camera, ...]):
    """A tuple of cameras, of any models, whose methods answer for all of them along a first axis."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # MMEngine copies each sample's metadata several times a step, and nothing changes a rig.
        return self

    @property
    def centres(self) -> Tensor:
        """The cameras' positions, (K, 3)."""
        return torch.stack([camera.centre for camera in self])

    def subset(self, indices: Iterable[int]) -> "Rig":
        return Rig(self[index] for index in indices)

    def project(self, points: Any) -> tuple[Any, Any]:
        """World points (..., 3) to pixels (K, ..., 2) and their validity (K, ...)."""
        world = as_vectors(points, 3, "points")
        pixels, valid = zip(*(camera.project(world) for camera in self), strict=True)
        return in_kind(torch.stack(pixels), points), in_kind(torch.stack(valid), points)
