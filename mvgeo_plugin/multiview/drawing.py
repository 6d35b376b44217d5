"""Pictures of a frame: each camera's view with the ground drawn in, beside the ground from above."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..engine.visualizer import put_text
from ..geometry import Camera, GroundArea, GroundGrid, Rig
from ..geometry.cameras import resizing
from .bodies import PERSON_HEIGHT, on_ground

# Blue, green, red.
_GRID, _X_AXIS, _Y_AXIS, _TEXT, _PAPER = (
    (215, 215, 215),
    (0, 215, 255),
    (255, 200, 0),
    (255, 255, 255),
    (32, 32, 32),
)
_MARGIN = 34
Size = tuple[int, int]


class Marks(NamedTuple):
    """Positions (N, 2) in metres, and how to draw them."""

    positions: np.ndarray
    colour: tuple[int, int, int]
    radius: int


def _ticks(area: GroundArea) -> tuple[np.ndarray, np.ndarray]:
    """Round values of x and of y inside the area, at most about a dozen on the longer side."""
    decade = 10 ** math.floor(math.log10(max(area.size) / 12))
    step = next(decade * factor for factor in (1, 2, 5, 10) if max(area.size) / (decade * factor) <= 12)
    x, y = (
        step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        for low, high in ((area.x_min, area.x_max), (area.y_min, area.y_max))
    )
    return x, y


def _grid_lines(area: GroundArea) -> np.ndarray:
    """(lines, 2 ends, 2). The first two are the edges that leave the lowest corner along x and along y."""
    x, y = _ticks(area)
    along_x = [[(area.x_min, value), (area.x_max, value)] for value in (area.y_min, area.y_max, *y)]
    along_y = [[(value, area.y_min), (value, area.y_max)] for value in (area.x_min, area.x_max, *x)]
    return np.array([along_x[0], along_y[0], *along_x[1:], *along_y[1:]], dtype=float)


def _fine_pixels(
    camera: Camera, image_size: Size, size: Size, ends: np.ndarray, pieces: int
) -> tuple[np.ndarray, np.ndarray]:
    """Points along lines (N, 2 ends, 3) in sixteenths of the picture's pixels, and their validity.

    In pieces, since a lens bends lines, and a line can pass behind the camera.
    """
    scale = resizing(image_size, size)
    pixels, valid = camera.project(np.linspace(ends[:, 0], ends[:, 1], pieces + 1, axis=1))
    pixels = pixels @ scale[:2, :2].T + scale[:2, 2]
    valid &= (np.abs(pixels) < 20 * size[0]).all(-1)
    return (16 * pixels * valid[..., None]).round().astype(np.int32), valid


def _segments(pixels: np.ndarray, valid: np.ndarray) -> list[np.ndarray]:
    return list(np.stack([pixels[:, :-1], pixels[:, 1:]], 2)[valid[:, :-1] & valid[:, 1:]])


@lru_cache(64)
def _grid_segments(camera: Camera, image_size: Size, area: GroundArea, size: Size) -> list[list[np.ndarray]]:
    """Of the inner lines, the x axis and the y axis."""
    pixels, valid = _fine_pixels(camera, image_size, size, on_ground(_grid_lines(area)), 48)
    return [_segments(pixels[part], valid[part]) for part in (slice(2, None), slice(1), slice(1, 2))]


def draw_view(
    image: np.ndarray,
    camera: Camera,
    image_size: tuple[int, int],
    area: GroundArea,
    marks: Sequence[Marks],
    width: int,
) -> np.ndarray:
    """The image, `width` wide, with the area's grid and a pole of a person's height on each position."""
    size = (width, round(width * image_size[1] / image_size[0]))
    # Averaging is slow, and only a much larger image needs it.
    picture = cv2.resize(image, size, interpolation=cv2.INTER_AREA if image.shape[1] > 2 * width else cv2.INTER_LINEAR)
    grid, *axes = _grid_segments(camera, (image_size[0], image_size[1]), area, size)
    overlay = cv2.polylines(picture.copy(), grid, False, _GRID, 1, cv2.LINE_AA, shift=4)
    picture = cv2.addWeighted(picture, 0.55, overlay, 0.45, 0)
    for axis, colour in zip(axes, (_X_AXIS, _Y_AXIS), strict=True):
        cv2.polylines(picture, axis, False, colour, 2, cv2.LINE_AA, shift=4)
    for positions, colour, radius in marks:
        poles = np.stack([on_ground(positions), on_ground(positions, PERSON_HEIGHT)], 1)
        pixels, valid = _fine_pixels(camera, image_size, size, poles, 4)
        cv2.polylines(picture, _segments(pixels, valid), False, colour, 1, cv2.LINE_AA, shift=4)
        for foot in pixels[valid[:, 0], 0]:
            cv2.circle(picture, foot, 16 * radius, colour, 2, cv2.LINE_AA, shift=4)
    put_text(picture, camera.name, (6, 16))
    return picture


def draw_ground(
    area: GroundArea,
    rig: Rig,
    marks: Sequence[Marks],
    heat: tuple[np.ndarray, GroundGrid] | None,
    height: int,
) -> np.ndarray:
    """The area from above, `height` high and at most twice as wide: x to the right, y up."""
    scale = min((height - 2 * _MARGIN) / area.size[1], (2 * height - 2 * _MARGIN) / area.size[0])
    size = (round(area.size[0] * scale) + 2 * _MARGIN, height)
    picture: np.ndarray = np.full((height, size[0], 3), _PAPER[0], np.uint8)

    def place(positions: np.ndarray) -> np.ndarray:
        return (positions - (area.x_min, area.y_max)) * (scale, -scale) + _MARGIN

    if heat is not None:
        values, grid = heat
        # The root keeps weak peaks visible, and the floor keeps an empty map dark.
        levels = (255 * np.sqrt(values / max(values.max(), 0.5))).astype(np.uint8)
        corner, step = place(grid.to_metres(np.zeros(2))), grid.cell_size * scale
        affine = np.array([[step, 0, corner[0]], [0, -step, corner[1]]])
        colours = cv2.applyColorMap(levels, cv2.COLORMAP_BONE)
        picture = cv2.warpAffine(colours, affine, size, flags=cv2.INTER_NEAREST, borderValue=_PAPER)

    lines = place(_grid_lines(area)).round().astype(np.int32)
    cv2.polylines(picture, list(lines[2:]), False, (80, 80, 80))
    for line, colour, name in zip(lines[:2], (_X_AXIS, _Y_AXIS), "xy", strict=True):
        cv2.line(picture, line[0], line[1], colour, 2)
        put_text(picture, name, line[1] + (4, -4), colour)
    x, y = _ticks(area)
    for value in x:
        put_text(picture, f"{value:.10g}", place(np.array([value, area.y_min])) + np.array([-5, 15]))
    for value in y:
        put_text(picture, f"{value:.10g}", place(np.array([area.x_min, value])) + np.array([-24, 4]))
    # A camera beyond the margin is drawn at the picture's edge.
    for camera, centre in zip(rig, place(rig.centres[:, :2].numpy()).clip(8, np.array(size) - 8), strict=True):
        cv2.drawMarker(picture, centre.astype(np.int32), _TEXT, cv2.MARKER_TRIANGLE_UP, 9, 1, cv2.LINE_AA)
        left = centre[0] + 9 if centre[0] < size[0] / 2 else centre[0] - 9 - 8 * len(camera.name)
        put_text(picture, camera.name, (left, centre[1] + 4))
    for positions, colour, radius in marks:
        for centre in place(positions).clip(-99, 9999).round().astype(np.int32):
            cv2.circle(picture, centre, radius, colour, 2, cv2.LINE_AA)
    return picture


def tile(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Pictures of one width in a grid that is about square."""
    columns = math.ceil(math.sqrt(len(pictures)))
    height, width = max(picture.shape[0] for picture in pictures), pictures[0].shape[1]
    sheet = np.full((height * math.ceil(len(pictures) / columns), width * columns, 3), _PAPER[0], np.uint8)
    for index, picture in enumerate(pictures):
        top, left = height * (index // columns), width * (index % columns)
        sheet[top : top + len(picture), left : left + width] = picture
    return sheet
