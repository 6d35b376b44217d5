"""A finished calibration, in numbers, in words and in files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...files import PathLike, write_text
from ...geometry import Camera, UnifiedCamera, save_cameras
from .checks import list_warnings
from .fitting import Fit
from .rig_model import DELAY
from .sensitivity import SLIP, expected_error, slip_effects
from .tracks import LampTrack


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _placement(camera: Camera) -> list[str]:
    (fx, _, cx), (_, fy, cy), _ = camera.camera_matrix.tolist()
    xi = float(camera.xi) if isinstance(camera, UnifiedCamera) else 0
    rotation = camera.rotation.numpy()
    yaw, tilt = np.degrees([np.arctan2(rotation[0, 1], rotation[0, 0]), np.arccos(min(-rotation[2, 2], 1))])
    position = ", ".join(f"{value:z.3f}" for value in camera.centre.tolist())
    return [camera.name, position, f"{yaw:z.2f}", f"{tilt:.2f}", f"{fx:.1f}, {fy:.1f}, {cx:.1f}, {cy:.1f}, {xi:.3f}"]


class Calibration:
    """What `calibrate` found.

    Attributes:
        cameras: In metres, with the floor at z = 0, the first above the origin and the second above the x axis.
        offsets: (C,), each camera's frame number at the first camera's frame 0, with its fraction.
        noise: The standard deviation of a sighting's x or y, in pixels.
        expected_error: Of a body's centre, from the noise and the tape's tolerance.
        slip_effects: The error that 5 cm too much in a hand measurement would cause, by the measurement's name.
        warnings: Reasons for doubt.
        fit: Every sighting and its residual.
    """

    def __init__(self, fit: Fit, tracks: Sequence[LampTrack]) -> None:
        self.fit, self.tracks = fit, list(tracks)
        self.cameras = fit.model.cameras(fit.unknowns)
        self.offsets = fit.offsets - fit.model.state(fit.unknowns)[:, DELAY]
        self.noise = fit.noise
        self.expected_error = expected_error(fit)
        self.slip_effects = slip_effects(fit)
        self.warnings = list_warnings(fit)

    def _sightings(self, index: int) -> list[str]:
        track, kept = self.tracks[index], self.fit.kept[index]
        skipped = ", ".join(f"{count} {cause}" for cause, count in track.skipped.items()) or "0"
        counts = map(str, (len(track.frames), self.fit.sightings.seen[index].sum(), kept.sum()))
        residual = np.sqrt((self.fit.errors[index, kept] ** 2).sum(1).mean())
        return [track.name, skipped, *counts, f"{self.offsets[index]:z.2f}", f"{residual:.2f}"]

    def _measurement(self, name: str) -> list[str]:
        lengths, effect = ["", ""], self.slip_effects[name]
        if name in self.fit.model.measured:
            slot, value = self.fit.model.measured[name]
            lengths = [f"{value:.3f}", f"{self.fit.unknowns[slot]:.3f}"]
        return [name, *lengths, f"{effect.pixels:.1f}", f"{effect.metres:.2f}"]

    def report(self) -> str:
        """A few tables, in Markdown."""
        slip = f"{100 * SLIP:g} cm off"
        parts = [
            _table(
                ["camera", "frames skipped", "sightings", "paired", "kept", "offset (frames)", "residual (px RMS)"],
                [self._sightings(index) for index in range(len(self.cameras))],
            ),
            _table(
                ["camera", "x, y, z (m)", "yaw (deg)", "tilt (deg)", "fx, fy, cx, cy, xi"],
                [_placement(camera) for camera in self.cameras],
            ),
            f"The noise is {self.noise:.2f} px. Where the lamp has been, expect a body's centre to map between cameras "
            f"within {self.expected_error.pixels:.1f} px RMS,\nand into the room within "
            f"{self.expected_error.metres:.2f} m. A wrong hand measurement adds to that, and hardly shows in the "
            "residuals:",
            _table(
                ["measurement", "given (m)", "fitted (m)", f"{slip}: mapping (px)", f"{slip}: position (m)"],
                [self._measurement(name) for name in self.slip_effects],
            ),
            *(f"Warning: {warning}" for warning in self.warnings),
        ]
        return "\n\n".join(parts) + "\n"

    def save(self, folder: PathLike) -> None:
        """Writes cameras.json, report.md and residuals.png."""
        from .plot import plot_residuals  # Only this waits for Matplotlib.

        save_cameras(Path(folder, "cameras.json"), self.cameras)
        write_text(Path(folder, "report.md"), self.report())
        plot_residuals(self.fit, Path(folder, "residuals.png"))
