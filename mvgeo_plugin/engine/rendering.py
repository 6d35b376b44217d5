"""People on a tiled floor, drawn through any camera, for the demos."""

import cv2
import numpy as np

from ..geometry import Camera

# A body's parts from the ground up, as shares of its height: from, to, and half the width.
_PARTS = ((0.06, 0.47, 0.075), (0.55, 0.76, 0.105), (0.925, 0.935, 0.062))


def render_ground(camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """The empty scene: tiles of one metre, fading into the sky."""
    pixels = np.stack(np.meshgrid(np.arange(size[0]), np.arange(size[1])), -1)
    points, on_floor = camera.lift_to_height(pixels)
    tiles = np.where(np.floor(points[..., :2]).sum(-1, keepdims=True) % 2, (150, 156, 160), (128, 136, 142))
    haze = np.where(on_floor, np.linalg.norm(points - camera.centre.numpy(), axis=-1) / 40, 1).clip(0, 1)[..., None]
    return (tiles + (np.array([225, 205, 185]) - tiles) * haze**2).astype(np.uint8)


def random_clothes(people: int, random: np.random.Generator) -> np.ndarray:
    """The colours (M, 3 parts, 3) of legs, trunk and head."""
    colours = random.integers(10, 230, (people, 3, 3))
    colours[:, 0] //= 2
    colours[:, 2] = random.uniform(0.4, 1, (people, 1)) * (150, 185, 235)
    return colours


def pixels_per_metre(camera: Camera, points: np.ndarray) -> np.ndarray:
    """How large a level step across the line of sight appears at points (..., 3)."""
    sight = points - camera.centre.numpy()
    bearing = np.arctan2(sight[..., 1], sight[..., 0])
    step = 0.01 * np.stack([-np.sin(bearing), np.cos(bearing), np.zeros_like(bearing)], -1)
    (here, there), _ = camera.project(np.stack([points, points + step]))
    return 100 * np.linalg.norm(there - here, axis=-1)


def render_people(
    image: np.ndarray, camera: Camera, positions: np.ndarray, heights: np.ndarray, colours: np.ndarray
) -> None:
    """Draws people at positions (M, 2) in colours (M, 3 parts, 3), the farthest first."""
    parts = np.array(_PARTS)
    ends = np.empty((len(positions), len(parts), 2, 3))
    ends[..., :2], ends[..., 2] = positions[:, None, None], heights[:, None, None] * parts[:, :2]
    pixels, valid = camera.project(ends)
    widths = 2 * parts[:, 2] * heights[:, None] * pixels_per_metre(camera, ends.mean(2))
    for person in np.argsort(-np.linalg.norm(positions - camera.centre.numpy()[:2], axis=-1)):
        for part in np.flatnonzero(valid[person].all(-1)):
            start, end = (16 * pixels[person, part]).round().astype(np.int32)
            thickness = max(1, round(widths[person, part]))
            cv2.line(image, start, end, colours[person, part].tolist(), thickness, cv2.LINE_AA, shift=4)
