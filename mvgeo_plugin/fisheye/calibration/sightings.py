"""The cameras' sightings side by side, and the places of the lamp that explain them best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline

from ...engine.spacing import spread
from ...geometry import Camera
from .tracks import LampTrack

MAX_INSTANTS = 5000
_NEWTON_STEPS = 8
_STEP = 1e-6


@dataclass(frozen=True)
class Sightings:
    """T instants at which at least two of C cameras saw the lamp.

    Attributes:
        frames: (T,), by the first camera's count.
        pixels: (C, T, 2), meaningless where not `seen` (C, T).
        velocity: (T, 2), the lamp's, in metres per frame. With `acceleration`, it moves the lamp to where a camera
            that exposes a little later sees it.
    """

    frames: np.ndarray
    pixels: np.ndarray
    seen: np.ndarray
    lamp_height: float
    velocity: np.ndarray
    acceleration: np.ndarray

    @classmethod
    def pair(cls, tracks: Sequence[LampTrack], offsets: np.ndarray, lamp_height: float) -> "Sightings":
        """Of more than `MAX_INSTANTS`, an even sample is kept."""
        shifted = [track.frames - offset for track, offset in zip(tracks, offsets, strict=True)]
        frames, views = np.unique(np.concatenate(shifted), return_counts=True)
        frames = frames[views > 1]
        frames = frames[spread(range(len(frames)), MAX_INSTANTS)]
        rows = [np.searchsorted(own, frames).clip(max=len(own) - 1) for own in shifted]
        pixels = np.array([track.pixels[row] for track, row in zip(tracks, rows, strict=True)])
        seen = np.array([own[row] == frames for own, row in zip(shifted, rows, strict=True)])
        return cls(frames, pixels, seen, lamp_height, np.zeros((len(frames), 2)), np.zeros((len(frames), 2)))

    def only(self, kept: np.ndarray) -> "Sightings":
        """The instants that have a kept sighting (C, T)."""
        used = kept.any(0)
        motion = self.velocity[used], self.acceleration[used]
        return Sightings(self.frames[used], self.pixels[:, used], kept[:, used], self.lamp_height, *motion)

    def moving_through(self, frames: np.ndarray, places: np.ndarray) -> "Sightings":
        """With the motion of a lamp that passes these places (N, 2) at these frames (N,)."""
        path = CubicSpline(frames - frames[0], places, bc_type="natural")
        times = self.frames.clip(frames[0], frames[-1]) - frames[0]
        return replace(self, velocity=path(times, 1), acceleration=path(times, 2))

    def errors(self, index: int, camera: Camera, delay: float, places: np.ndarray) -> np.ndarray:
        """Where a camera would see a lamp at these places (..., T, 2), less where it did. 0 where it saw none."""
        seen = self.seen[index]
        moved = (places + delay * self.velocity + delay**2 / 2 * self.acceleration)[..., seen, :]
        points = np.concatenate([moved, np.full_like(moved[..., :1], self.lamp_height)], -1)
        errors = np.zeros_like(places)
        errors[..., seen, :] = camera.project(points)[0] - self.pixels[index, seen]
        return errors

    def linearise(
        self, cameras: Sequence[Camera], delays: np.ndarray, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """All cameras' errors (C, T, 2), and their slopes (C, T, 2, 2) in the places."""
        nudged = places + _STEP * np.eye(3, 2, -1)[:, None]
        errors = np.array(
            [self.errors(index, *view, nudged) for index, view in enumerate(zip(cameras, delays, strict=True))]
        )
        return errors[:, 0], np.moveaxis(errors[:, 1:] - errors[:, :1], 1, -1) / _STEP

    def locate(
        self, cameras: Sequence[Camera], delays: np.ndarray, places: np.ndarray, doubt_beyond: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Improves the places (T, 2) by Gauss-Newton steps, and gives them with what `linearise` gives for them.

        Args:
            doubt_beyond: The error in pixels at which a sighting loses half of its weight.
        """
        below = np.array([camera.centre[:2].tolist() for camera in cameras])
        errors, slopes = self.linearise(cameras, delays, places)
        for _ in range(_NEWTON_STEPS):
            weighted = slopes / (1 + (errors**2).sum(-1) / doubt_beyond**2)[..., None, None]
            steps = solve_per_instant(weighted, slopes, errors[..., None])[..., 0]
            if np.abs(slopes @ steps[..., None]).max() < 1e-3:
                break
            # Near the horizon a pixel is worth many metres, and a full step would overshoot.
            reach = 0.5 + np.linalg.norm(places - below[:, None], axis=-1).min(0) / 3
            places = places - steps / np.maximum(np.linalg.norm(steps, axis=1) / reach, 1)[:, None]
            errors, slopes = self.linearise(cameras, delays, places)
        return places, errors, slopes

    def guess_places(self, cameras: Sequence[Camera], delays: np.ndarray) -> np.ndarray:
        """For each instant, the place (T, 2) where one camera's ray ends and the other cameras agree most."""
        guesses = []
        for camera, delay, pixels in zip(cameras, delays, self.pixels, strict=True):
            rays, centre = camera.lift(pixels)[0], camera.centre.numpy()
            # A ray above the horizon ends far away.
            reach = (centre[2] - self.lamp_height) / (-rays[:, 2:]).clip(0.03)
            guesses.append(centre[:2] + reach * rays[:, :2] - delay * self.velocity)
        places = np.array(guesses)
        misfit = np.where(self.seen, 0, np.inf)
        for index, view in enumerate(zip(cameras, delays, strict=True)):
            misfit += np.log1p((self.errors(index, *view, places) ** 2).sum(-1))
        return places[misfit.argmin(0), np.arange(len(self.frames))]


def solve_per_instant(weighted: np.ndarray, slopes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The moves (T, 2, K) of the lamp that best explain changes (C, T, 2, K) in the pixels, by least squares."""
    transposed = weighted.swapaxes(-1, -2)
    return np.linalg.solve((transposed @ slopes).sum(0) + 1e-9 * np.eye(2), (transposed @ targets).sum(0))
