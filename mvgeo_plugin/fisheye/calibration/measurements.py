"""What is measured with a tape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_MAX_HEIGHT, _MAX_BASELINE = 50, 100


@dataclass(frozen=True)
class HandMeasurements:
    """Lengths in metres. Images alone fix the rig only up to its scale.

    Attributes:
        heights: Of the lenses above the floor: one for all cameras, or one each, with NaN for those not measured.
        lamp_height: Of the lamp's centre above the floor.
        baseline: The distance between the first two cameras, along the floor.
        tolerance: The standard deviation with which the fit trusts the heights and the baseline.
    """

    heights: float | Sequence[float]
    lamp_height: float
    baseline: float | None = None
    tolerance: float = 0.01

    def __post_init__(self) -> None:
        heights = np.array(self.heights, np.float64).ravel()
        measured = heights[~np.isnan(heights)]
        if not measured.size:
            raise ValueError("The height of at least one camera is needed")
        if not (self.lamp_height >= 0 and self.lamp_height < measured.min() and measured.max() <= _MAX_HEIGHT):
            raise ValueError(
                f"Heights are in metres, from 0 to {_MAX_HEIGHT}, and the cameras must hang above the lamp. "
                f"Got {heights.tolist()} for the cameras and {self.lamp_height} for the lamp."
            )
        if self.baseline is not None and not 0 < self.baseline <= _MAX_BASELINE:
            raise ValueError(f"The baseline is in metres, above 0 and at most {_MAX_BASELINE}, got {self.baseline}")
        if not 0 < self.tolerance < math.inf:
            raise ValueError(f"The tolerance must be a positive number of metres, got {self.tolerance}")

    def heights_of(self, cameras: int) -> np.ndarray:
        heights = np.array(self.heights, np.float64).ravel()
        if len(heights) not in (1, cameras):
            raise ValueError(f"Give one height for all {cameras} cameras or one for each, got {len(heights)}")
        return np.broadcast_to(heights, cameras)
