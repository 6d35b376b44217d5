"""Where one camera saw the lamp."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ...geometry import in_image

MAX_FRAMES = 200_000
# A light stands still if it stays within about a cell of pixels for this share of the frames, and this many.
_STILL_CELL, _STILL_SHARE, _STILL_FRAMES = 3, 0.1, 5


def stands_still(pixels: np.ndarray, frames: int) -> np.ndarray:
    """Whether each of the lights (N, 2) of a recording is in a place that is lit in many of its frames."""
    cells, cell_of, visits = np.unique((pixels // _STILL_CELL) @ [1, 1j], return_inverse=True, return_counts=True)
    nearby = np.zeros_like(visits)
    for x, y in product((-1, 0, 1), repeat=2):
        neighbours = np.searchsorted(cells, cells + complex(x, y)).clip(max=len(cells) - 1)
        nearby += visits[neighbours] * (cells[neighbours] == cells + complex(x, y))
    return nearby[cell_of] >= max(_STILL_SHARE * frames, _STILL_FRAMES)


@dataclass
class LampTrack:
    """One camera's sightings of the lamp, at most one in a frame. They are put in the order of their frames.

    Attributes:
        frames: (N,) numbers, by the camera's own count.
        pixels: (N, 2), the lamp's centre.
        image_size: (width, height), if that is known.
        hues: (N,) radians, NaN for a white lamp. None if the colour is unknown.
        skipped: How many frames gave no sighting, by cause.
    """

    name: str
    frames: np.ndarray
    pixels: np.ndarray
    image_size: tuple[int, int] | None = None
    hues: np.ndarray | None = None
    skipped: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        frames, pixels = np.asarray(self.frames), np.asarray(self.pixels, np.float64)
        if not 0 < frames.size <= MAX_FRAMES:
            raise ValueError(f"{self.name}: expected 1 to {MAX_FRAMES} sightings of the lamp, got {frames.size}")
        if frames.ndim != 1 or frames.dtype.kind not in "iu" or pixels.shape != (len(frames), 2):
            raise ValueError(
                f"{self.name}: expected N whole frame numbers and (N, 2) pixels, "
                f"got {frames.shape} of {frames.dtype} and {pixels.shape}"
            )
        if self.hues is not None and np.shape(self.hues) != frames.shape:
            raise ValueError(f"{self.name}: expected {len(frames)} hues, got shape {np.shape(self.hues)}")
        order = frames.argsort()
        self.frames, self.pixels = frames[order].astype(np.int64), pixels[order]
        self.hues = None if self.hues is None else np.asarray(self.hues, np.float64)[order]
        if (repeated := np.diff(self.frames) == 0).any():
            raise ValueError(f"{self.name}: frame {self.frames[repeated.argmax()]} is given twice")
        sound = in_image(self.pixels, self.image_size) if self.image_size else np.isfinite(self.pixels).all(1)
        if not sound.all():
            image = "an image of {} x {}".format(*self.image_size) if self.image_size else "any image"
            row = sound.argmin()
            raise ValueError(f"{self.name}: frame {self.frames[row]}: {self.pixels[row].tolist()} is not on {image}")

    def in_motion(self) -> "LampTrack":
        """Without the frames of a parked lamp, which would agree with any offset and any rig."""
        moving = ~stands_still(self.pixels, len(self.frames))
        if moving.all():
            return self
        if not moving.any():
            raise ValueError(f"{self.name}: the lamp stands in a few places only. Move it over the whole floor.")
        hues = None if self.hues is None else self.hues[moving]
        skipped = self.skipped | {"with the lamp parked": int((~moving).sum())}
        return LampTrack(self.name, self.frames[moving], self.pixels[moving], self.image_size, hues, skipped)
