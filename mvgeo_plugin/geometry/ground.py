"""The ground plane z = 0, and maps of it."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .arrays import as_vectors, in_kind

MAX_CELLS = 2**24


@dataclass(frozen=True)
class GroundArea:
    """A rectangle on the ground, in metres."""

    x_min: float
    x_max: float
    y_min: float
    y_max: float

    def __post_init__(self) -> None:
        if not all(0 < side < math.inf for side in self.size):
            raise ValueError(f"An area needs x_min < x_max and y_min < y_max, all finite, got {self}")

    @property
    def size(self) -> tuple[float, float]:
        return self.x_max - self.x_min, self.y_max - self.y_min

    def contains(self, positions: Any) -> Any:
        """Whether positions (..., 2) lie in the area, its border included."""
        x, y, slack = positions[..., 0], positions[..., 1], 1e-5
        return (
            (x >= self.x_min - slack)
            & (x <= self.x_max + slack)
            & (y >= self.y_min - slack)
            & (y <= self.y_max + slack)
        )


@dataclass(frozen=True)
class GroundGrid:
    """Square cells over an area. Columns follow x, rows follow y, and whole coordinates are cell centres."""

    area: GroundArea
    cell_size: float

    def __post_init__(self) -> None:
        if not 0 < self.cell_size < math.inf:
            raise ValueError(f"cell_size must be positive, got {self.cell_size}")
        if math.prod(self.shape) > MAX_CELLS:
            raise ValueError(
                f"{self.area} in cells of {self.cell_size} m gives a map of {self.shape}, above the limit of "
                f"{MAX_CELLS} cells. Is the area in metres?"
            )

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, columns). The last ones overhang an area that is no whole number of cells."""
        columns, rows = (max(1, math.ceil(side / self.cell_size - 1e-6)) for side in self.area.size)
        return rows, columns

    def to_cells(self, positions: Any) -> Any:
        """(x, y) in metres to fractional (column, row), both (..., 2)."""
        metres = as_vectors(positions, 2, "positions")
        return in_kind((metres - self._corner(metres)) / self.cell_size - 0.5, positions)

    def to_metres(self, cells: Any) -> Any:
        """Fractional (column, row) to (x, y) in metres, both (..., 2)."""
        indices = as_vectors(cells, 2, "cells")
        return in_kind((indices + 0.5) * self.cell_size + self._corner(indices), cells)

    def points(self, heights: tuple[float, ...] = (0.0,), device: torch.device | None = None) -> Tensor:
        """The world points at these heights above each cell's centre, (rows, columns, heights, 3)."""
        rows, columns = (torch.arange(count, dtype=torch.float64, device=device) for count in self.shape)
        row, column, z = torch.meshgrid(rows, columns, rows.new_tensor(heights), indexing="ij")
        return torch.cat([self.to_metres(torch.stack([column, row], -1)), z[..., None]], -1)

    def _corner(self, like: Tensor) -> Tensor:
        return like.new_tensor([self.area.x_min, self.area.y_min])
