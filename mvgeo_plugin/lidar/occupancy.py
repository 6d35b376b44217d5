"""How scans fill a grid: the statistics of Table 1 in CVCNet's supplement, and a plot."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..files import save_figure
from .grids import Grid, HCSGrid
from .voxels import voxelize

_PLOT_SIDE = 2048


@dataclass
class Occupancy:
    """Sums over the scans that have been added.

    Attributes:
        cells_by_points: How many cells hold 0, 1, 2, ... points. The empty ones are not counted.
        from_above: The points in each (second axis, first axis), in at most 2048 parts a side.
    """

    grid: Grid
    scans: int = 0
    cells_by_points: np.ndarray = field(default_factory=lambda: np.zeros(1, int))
    from_above: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.from_above = np.zeros(np.minimum(self.grid.map_shape, _PLOT_SIDE))

    def add(self, points: np.ndarray) -> None:
        voxels = voxelize([points], self.grid)
        cells = np.bincount(voxels.counts.numpy(), minlength=len(self.cells_by_points))
        cells[: len(self.cells_by_points)] += self.cells_by_points
        self.scans, self.cells_by_points = self.scans + 1, cells
        places = voxels.coors[:, 2:].long().numpy() * self.from_above.shape // self.grid.map_shape
        np.add.at(self.from_above, tuple(places.T), voxels.counts.numpy())

    @property
    def filled(self) -> float:
        """The cells that a scan fills, on average."""
        return self.cells_by_points.sum() / self.scans

    @property
    def share(self) -> float:
        return self.filled / math.prod(self.grid.bins)

    def points_per_cell(self, cap: float = math.inf) -> tuple[float, float]:
        """The mean and the standard deviation over filled cells, each counted as at most `cap` points."""
        points = np.minimum(np.arange(len(self.cells_by_points)), cap)
        weights = self.cells_by_points / max(self.cells_by_points.sum(), 1)
        mean = float(weights @ points)
        return mean, math.sqrt(weights @ (points - mean) ** 2)


def plot_occupancy(named: dict[str, Occupancy], path: Path) -> None:
    """Each grid's own map of points, and beside them how many cells hold how many."""
    figure = Figure((4 * (len(named) + 1), 4), layout="constrained")
    *panels, histogram = figure.subplots(1, len(named) + 1)
    for panel, (name, occupancy) in zip(panels, named.items(), strict=True):
        (left, right), (bottom, top) = occupancy.grid.spans[:2]
        points = occupancy.from_above / occupancy.scans
        image = panel.imshow(
            points,
            norm=LogNorm(min(0.5, 1 / occupancy.scans), 100),
            extent=(left, right, bottom, top),
            origin="lower",
            aspect="auto",
        )
        axes = ("radius (m)", "azimuth (rad)") if isinstance(occupancy.grid, HCSGrid) else ("x (m)", "y (m)")
        panel.set(xlabel=axes[0], ylabel=axes[1])
        panel.set_title(name, parse_math=False)
        counts = np.flatnonzero(occupancy.cells_by_points)
        histogram.plot(
            counts,
            occupancy.cells_by_points[counts] / occupancy.scans,
            ".",
            markersize=3,
            label=name.replace("$", r"\$"),
        )
    figure.colorbar(image, ax=panels[-1], label="points in a cell")
    histogram.set(
        xlim=(0.8, 5000),
        ylim=(0.01, 1e6),
        xscale="log",
        yscale="log",
        xlabel="points in a cell",
        ylabel="cells in a scan",
    )
    histogram.legend()
    save_figure(figure, path, dpi=90)
