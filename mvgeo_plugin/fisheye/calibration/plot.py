"""The picture of a fit's residuals."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...files import save_figure
from ...geometry import Camera
from .fitting import Fit

_COLUMNS = 4
# How long the noise's standard deviation is drawn, as a share of the image.
_ARROW = 0.012


def _draw_room(panel: Axes, fit: Fit, cameras: list[Camera]) -> None:
    panel.plot(*fit.places[fit.kept.any(0)].T, ".", color="grey", markersize=2)
    for index, camera in enumerate(cameras):
        x, y = camera.centre[:2].tolist()
        panel.plot(x, y, "^", color=f"C{index}", markersize=9)
        panel.annotate(camera.name, (x, y), (0, 8), textcoords="offset points", ha="center", parse_math=False)
    panel.set(title="The lamp's places", xlabel="x (m)", ylabel="y (m)")
    panel.set_aspect("equal", "datalim")


def _draw_by_frame(panel: Axes, fit: Fit) -> None:
    for errors, kept in zip(fit.errors, fit.kept, strict=True):
        panel.plot(fit.sightings.frames[kept], np.linalg.norm(errors[kept], axis=1), ".", markersize=2)
    panel.set(title="Residuals over time", xlabel="frame of the first camera", ylabel="px")


def _draw_view(panel: Axes, fit: Fit, index: int, camera: Camera) -> None:
    pixels, kept = fit.sightings.pixels[index], fit.kept[index]
    width, height = camera.image_size or pixels.max(0)
    gain = float(f"{_ARROW * width / fit.noise:.1g}")
    arrows = gain * fit.errors[index, kept]
    panel.quiver(*pixels[kept].T, *arrows.T, color=f"C{index}", angles="xy", scale_units="xy", scale=1, width=0.003)
    rejected = pixels[fit.sightings.seen[index] & ~kept]
    panel.plot(*rejected.T, "x", color="black", markersize=3, markeredgewidth=0.5)
    panel.set_title(f"{camera.name}: residuals times {gain:g}, x rejected", parse_math=False)
    panel.set(xlim=(0, width), ylim=(height, 0), aspect="equal")


def plot_residuals(fit: Fit, path: Path) -> None:
    """Draws the room from above, the residuals over time, and each camera's residuals where they lie in its image."""
    cameras = fit.model.cameras(fit.unknowns)
    columns = min(len(cameras), _COLUMNS)
    rows = -(-len(cameras) // columns)
    figure = Figure((4.5 * columns, 2.8 + 4.4 * rows), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=[2.8, 4.4 * rows])
    overview, views = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    room, by_frame = overview.subplots(1, 2)
    _draw_room(room, fit, cameras)
    _draw_by_frame(by_frame, fit)
    for index, camera in enumerate(cameras):
        _draw_view(views.add_subplot(rows, columns, index + 1), fit, index, camera)
    save_figure(figure, path, dpi=100)
