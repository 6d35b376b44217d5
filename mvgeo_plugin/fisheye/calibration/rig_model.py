"""The unknowns of a calibration, and the cameras that they stand for."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ...geometry import Camera, UnifiedCamera, looking_down
from .measurements import HandMeasurements

# The columns of a state, which has a row for each camera. The lens's five are changes to the first guess: the
# scale at the image's centre, fy / fx and xi as logarithms, and the principal point in focal lengths.
X, Y, HEIGHT, YAW, TILT_X, TILT_Y, DELAY, SCALE, ASPECT, XI, CENTRE_X, CENTRE_Y = range(12)
_TILT, _LENS = slice(TILT_X, TILT_Y + 1), slice(SCALE, None)
# So loose that any data outweigh them. They keep an unknown that the data leave open finite, for the checks to find.
_PRIOR_DEVIATIONS = np.array([1e3, 1e3, 1e3, 1e2, 1, 1, 1e2, 1, 0.3, 2, 0.5, 0.5])


def guess_lens(image_size: tuple[int, int], field_of_view: float) -> UnifiedCamera:
    """A stereographic lens that shows this many degrees across the image's shorter side."""
    focal = min(image_size) / 2 / np.tan(np.radians(field_of_view) / 4)
    matrix = [[focal, 0, image_size[0] / 2], [0, focal, image_size[1] / 2], [0, 0, 1]]
    return UnifiedCamera(matrix, 1.0, image_size=image_size)


def _changed_lens(lens: UnifiedCamera, row: np.ndarray) -> UnifiedCamera:
    matrix, xi = lens.camera_matrix.numpy().copy(), float(lens.xi) * np.exp(row[XI])
    matrix[:2, 2] += matrix[0, 0] * row[[CENTRE_X, CENTRE_Y]]
    # The focal length grows with xi, or the two would nearly cancel each other.
    matrix[[0, 1], [0, 1]] *= np.exp([row[SCALE], row[SCALE] + row[ASPECT]]) * (1 + xi) / (1 + float(lens.xi))
    return UnifiedCamera(matrix, xi, name=lens.name, image_size=lens.image_size)


class RigModel:
    """Maps a vector of unknowns to cameras. The first hangs above the origin, and the second above the x axis.

    Args:
        lenses: Each camera's lens, or the first guess of it.
        fit_lenses: 'shared', 'separate' or 'known'.
        level: Whether the cameras are known to look straight down.
        fit_delays: Whether the cameras may expose at different instants within a frame.

    Attributes:
        slots: (cameras, 12), the unknown behind each entry of a state, or -1 for one that stays 0.
        measured: The unknown and the value of each hand measurement, by name.
    """

    def __init__(
        self, lenses: Sequence[Camera], hand: HandMeasurements, fit_lenses: str, level: bool, fit_delays: bool
    ) -> None:
        self.lenses, self.hand, self.fit_lenses = list(lenses), hand, fit_lenses
        slots = np.arange(12 * len(lenses)).reshape(-1, 12)
        slots[0, [X, Y, DELAY]] = slots[1, Y] = -1
        if fit_lenses != "separate":
            slots[:, _LENS] = slots[0, _LENS] if fit_lenses == "shared" else -1
        self.level = level
        if level:
            slots[:, _TILT] = -1
        if not fit_delays:
            slots[:, DELAY] = -1
        self.slots = np.unique(slots, return_inverse=True)[1].reshape(slots.shape) - 1
        self.size = int(self.slots.max()) + 1
        self.measured = {
            f"height of {lens.name}": (int(self.slots[index, HEIGHT]), float(height))
            for index, (lens, height) in enumerate(zip(lenses, hand.heights_of(len(lenses)), strict=True))
            if not np.isnan(height)
        }
        if hand.baseline is not None:
            self.measured["baseline"] = (int(self.slots[1, X]), hand.baseline)

    def state(self, unknowns: np.ndarray) -> np.ndarray:
        return np.append(unknowns, 0)[self.slots]

    def unknowns(self, state: np.ndarray) -> np.ndarray:
        values = np.zeros(self.size + 1)
        values[self.slots] = state
        return values[:-1]

    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each unknown, before any image is seen."""
        means, deviations = np.zeros(self.size), self.unknowns(np.broadcast_to(_PRIOR_DEVIATIONS, self.slots.shape))
        for slot, value in self.measured.values():
            means[slot], deviations[slot] = value, self.hand.tolerance
        return means, deviations

    def camera(self, index: int, row: np.ndarray) -> Camera:
        lens = self.lenses[index]
        if self.fit_lenses != "known" and isinstance(lens, UnifiedCamera):
            lens = _changed_lens(lens, row)
        rotation = Rotation.from_rotvec([*row[_TILT], 0]).as_matrix() @ looking_down(row[YAW])
        return lens.with_pose(rotation, -rotation @ row[[X, Y, HEIGHT]])

    def cameras(self, unknowns: np.ndarray) -> list[Camera]:
        return [self.camera(index, row) for index, row in enumerate(self.state(unknowns))]
