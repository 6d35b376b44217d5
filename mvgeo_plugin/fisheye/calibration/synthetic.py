"""Recordings of a lamp, rendered for a rig whose truth is known."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from ...geometry import Camera, UnifiedCamera, in_image, looking_down
from .tracks import LampTrack

_LAMP_RADIUS = 0.08
_WAYPOINTS = 24


def ceiling_camera(
    name: str, position: Sequence[float], yaw: float = 0, tilt: Sequence[float] = (0, 0), size: int = 2048
) -> UnifiedCamera:
    """A fisheye with (fx, fy, cx, cy, xi) = (1500, 1500, 1030, 1018, 1.5) at 2048 px. Angles are in degrees."""
    matrix = np.diag([size / 2048, size / 2048, 1]) @ [[1500, 0, 1030], [0, 1500, 1018], [0, 0, 1]]
    rotation = Rotation.from_rotvec([*tilt, 0], degrees=True).as_matrix() @ looking_down(np.radians(yaw))
    return UnifiedCamera(matrix, 1.5, None, rotation, -rotation @ np.array(position), name, (size, size))


@dataclass(frozen=True)
class LampScene:
    """A lamp that weaves through a room while its colour changes.

    Attributes:
        room: (x_min, x_max, y_min, y_max), in metres.
        offsets: Each camera's frame number at the first camera's frame 0, which may have a fraction.
        noise: The standard deviation, in pixels, by which the lamp's image is shifted in x and in y.
        outliers: The share of each camera's frames that show a light in a wrong place in the lamp's stead: half of
            them 10 to 60 px from it, as a reflection would be, and half anywhere.
        reach: How far from a camera, along the floor, the lamp can be seen.
    """

    cameras: Sequence[Camera]
    room: tuple[float, float, float, float] = (-7.5, 12.5, -4, 4)
    lamp_height: float = 1.3
    frames: int = 500
    offsets: Sequence[float] | None = None
    noise: float = 1.0
    outliers: float = 0.1
    reach: float = np.inf
    coloured: bool = True
    seed: int = 0

    def lamp_at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lamp's centres (N, 3) and hues (N,) at these frames of the first camera."""
        random = np.random.default_rng(self.seed)
        knots = np.linspace(0, self.frames, _WAYPOINTS)
        # Down the room and back, from side to side.
        along = 1 - np.abs(np.linspace(-1, 1, _WAYPOINTS)) + random.uniform(-0.05, 0.05, _WAYPOINTS)
        across = 0.5 + (-1) ** np.arange(_WAYPOINTS) * random.uniform(0.3, 0.5, _WAYPOINTS)
        shares = CubicSpline(knots, np.column_stack([along, across]), bc_type="clamped")(times.clip(0, self.frames))
        low, high = np.reshape(self.room, (2, 2)).T
        hues = np.interp(times, knots, random.uniform(1, 4, _WAYPOINTS).cumsum())
        centres = np.column_stack([low + shares * (high - low), np.full(len(times), self.lamp_height)])
        return centres, hues if self.coloured else hues * np.nan

    def _view(self, index: int) -> tuple[LampTrack, np.ndarray]:
        camera, random = self.cameras[index], np.random.default_rng([self.seed, index, 1])
        assert camera.image_size is not None
        frames = np.arange(self.frames)
        centres, hues = self.lamp_at(frames - (self.offsets[index] if self.offsets else 0.0))
        pixels, seen = camera.project(centres)
        seen &= np.linalg.norm(centres[:, :2] - camera.centre[:2].numpy(), axis=1) < self.reach
        pixels += random.normal(0, self.noise, pixels.shape)
        near, far = np.array_split(random.permutation(self.frames)[: round(self.outliers * self.frames)], 2)
        turns = random.uniform(0, 2 * np.pi, len(near))
        pixels[near] += random.uniform(10, 60, (len(near), 1)) * np.column_stack([np.cos(turns), np.sin(turns)])
        pixels[far] = random.uniform(0.15, 0.85, (len(far), 2)) * camera.image_size
        seen &= in_image(pixels, camera.image_size)
        return LampTrack(camera.name, frames[seen], pixels[seen], camera.image_size, hues[seen]), centres[seen]

    def tracks(self) -> list[LampTrack]:
        """What a perfect lamp finder would make of the recordings."""
        return [self._view(index)[0] for index in range(len(self.cameras))]

    def write(self, folder: Path) -> list[Path]:
        """Writes a folder of JPEG images for each camera, with sensor noise and an exit sign, and returns them."""
        for index, camera in enumerate(self.cameras):
            track, centres = self._view(index)
            assert track.image_size is not None and track.hues is not None
            room = _dark_room(track.image_size, np.random.default_rng([self.seed, index, 2]))
            rows = {frame: row for row, frame in enumerate(track.frames.tolist())}
            (folder / camera.name).mkdir(parents=True, exist_ok=True)
            for frame in tqdm(range(self.frames), f"Rendering {camera.name}", disable=None, leave=False):
                image = room.copy()
                if (row := rows.get(frame)) is not None:
                    _draw_lamp(image, camera, centres[row], track.pixels[row], track.hues[row])
                cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tofile(
                    folder / camera.name / f"{frame:06}.jpg"
                )
        return [folder / camera.name for camera in self.cameras]


def _dark_room(size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    image = random.integers(8, 16, (size[1], size[0], 3), np.uint8)
    corner = (random.uniform(0.2, 0.8, 2) * size).astype(int)
    cv2.rectangle(image, corner.tolist(), (corner + np.array(size) // (60, 120)).tolist(), (60, 255, 60), cv2.FILLED)
    return image


def _draw_lamp(image: np.ndarray, camera: Camera, centre: np.ndarray, pixel: np.ndarray, hue: float) -> None:
    """Traces rays to a sphere, whose image is then moved so that its centre shows at `pixel`."""
    true_pixel, *rim = camera.project(centre + _LAMP_RADIUS * np.eye(4, 3, -1))[0]
    reach = np.linalg.norm(rim - true_pixel) + 3
    left, top = np.maximum(pixel - reach, 0).astype(int)
    patch = image[top : int(pixel[1] + reach) + 1, left : int(pixel[0] + reach) + 1]
    grid = np.stack(np.meshgrid(left + np.arange(patch.shape[1]), top + np.arange(patch.shape[0])), -1)
    towards = centre - camera.centre.numpy()
    rays = camera.lift(grid - pixel + true_pixel)[0]
    misses = np.sqrt((towards @ towards - (rays @ towards) ** 2).clip(0))
    # The edge fades over a pixel, so that the image holds fractions of one.
    cover = (0.5 + (_LAMP_RADIUS - misses) / (np.hypot(*np.gradient(misses)) + 1e-9)).clip(0, 1)[..., None]
    colour = (1, 1, 1) if np.isnan(hue) else colorsys.hsv_to_rgb(hue / (2 * np.pi) % 1, 0.6, 1)[::-1]
    patch[:] = np.maximum(patch, 255 * cover * colour)
