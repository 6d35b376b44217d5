"""Finding the lamp in the frames of a dark room."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ...files import PathLike
from ...readers.recordings import frame_numbers, read_in_step
from .tracks import MAX_FRAMES, LampTrack, stands_still

_MIN_AREA = 3
_MAX_LIGHTS = 50
_MAX_LIT_SHARE = 0.1
_MARGIN = 2
_MIN_SATURATION = 0.2
# How many times more light than any other the lamp must give, such as its reflection in the floor.
_DOMINANCE = 3
# The columns of a table of lights.
_PIXEL, _FLUX, _HUE = slice(0, 2), 2, 3


def _lit_strips(image: np.ndarray, threshold: int) -> Iterator[tuple[int, int, np.ndarray]]:
    """The left, top and pixels of each run of rows with light in it. Nearly all of a frame is never looked at twice."""
    lit = image.reshape(len(image), -1).max(1) >= threshold
    for start, stop in np.flatnonzero(np.diff(lit, prepend=False, append=False)).reshape(-1, 2):
        columns = np.flatnonzero(image[start:stop].max(0).ravel() >= threshold) // 3
        left, top = max(columns[0] - _MARGIN, 0), max(start - _MARGIN, 0)
        yield left, top, image[top : stop + _MARGIN, left : columns[-1] + 1 + _MARGIN]


def _hue(blue: float, green: float, red: float) -> float:
    chroma = complex(red - (green + blue) / 2, (green - blue) * 3**0.5 / 2)
    return float(np.angle(chroma)) if abs(chroma) >= _MIN_SATURATION * max(blue, green, red) else np.nan


def find_lights(image: np.ndarray, threshold: int) -> np.ndarray | None:
    """Rows of (x, y, flux, hue) for the bright blobs of a BGR image, or None if the room is not dark."""
    lights: list[tuple[float, ...]] = []
    lit_area = 0
    for left, top, strip in _lit_strips(image, threshold):
        brightness = np.maximum(np.maximum(strip[..., 0], strip[..., 1]), strip[..., 2])
        _, _, boxes, _ = cv2.connectedComponentsWithStats((brightness >= threshold).view(np.uint8))
        blobs = boxes[1:][boxes[1:, cv2.CC_STAT_AREA] >= _MIN_AREA]
        lit_area += blobs[:, cv2.CC_STAT_AREA].sum()
        if len(lights) + len(blobs) > _MAX_LIGHTS or lit_area > _MAX_LIT_SHARE * image[..., 0].size:
            return None
        for x, y, width, height, _ in blobs:
            # The rim of a neighbouring strip's blob is measured there.
            cut = (y == 0 and top > 0) or (y + height == len(strip) and top + len(strip) < len(image))
            if cut:
                continue
            # With the dim rim, which holds the fractions of a pixel.
            column, row = max(x - _MARGIN, 0), max(y - _MARGIN, 0)
            patch = np.s_[row : y + height + _MARGIN, column : x + width + _MARGIN]
            weights = (brightness[patch] - threshold / 4).clip(0)
            moments = cv2.moments(weights)
            flux = moments["m00"]
            hue = _hue(*np.tensordot(weights, strip[patch], 2))
            lights.append((left + column + moments["m10"] / flux, top + row + moments["m01"] / flux, flux, hue))
    return np.array(lights).reshape(-1, 4)


def _lights_by_frame(source: Path, threshold: int) -> tuple[dict[int, np.ndarray | None], tuple[int, int]]:
    count = len(frame_numbers(source))
    if count > MAX_FRAMES:
        raise ValueError(f"{source}: a recording may have at most {MAX_FRAMES} frames, got {count}")
    lights, size = {}, None
    for frame, images in tqdm(read_in_step([source]), source.name, count, unit="frame", disable=None):
        height, width = images[0].shape[:2]
        size = size or (width, height)
        if size != (width, height):
            raise ValueError(f"{source}: frame {frame} is {width} x {height}, but earlier ones {size[0]} x {size[1]}")
        lights[frame] = find_lights(images[0], threshold)
    if size is None:
        raise ValueError(f"{source} holds no images")
    return lights, size


def find_lamp(source: PathLike, threshold: int = 128) -> LampTrack:
    """The lamp in an image folder or a video, which is read a frame at a time.

    Lights that stay in one place are ignored. Of the others, the lamp is the one that outshines the rest.

    Args:
        threshold: The value, from 1 to 255, that a light reaches in at least one colour channel.
    """
    if not 1 <= threshold <= 255:
        raise ValueError(f"The threshold must lie between 1 and 255, got {threshold}")
    path = Path(source)
    found, size = _lights_by_frame(path, threshold)
    dark = {frame: lights for frame, lights in found.items() if lights is not None}
    skipped = {"too bright": len(found) - len(dark), "without the lamp": 0, "with several lights": 0}
    fixed = stands_still(np.concatenate([np.empty((0, 4)), *dark.values()])[:, _PIXEL], len(dark))
    lamps, start = {}, 0
    for frame, lights in dark.items():
        moving = lights[~fixed[start : start + len(lights)]]
        start += len(lights)
        if not len(moving):
            skipped["without the lamp"] += 1
        elif (moving[:, _FLUX] * _DOMINANCE > moving[:, _FLUX].max()).sum() > 1:
            skipped["with several lights"] += 1
        else:
            lamps[frame] = moving[moving[:, _FLUX].argmax()]
    skipped = {cause: count for cause, count in skipped.items() if count}
    if not lamps:
        causes = ", ".join(f"{count} {cause}" for cause, count in skipped.items())
        raise ValueError(
            f"{path}: no frame shows one moving light ({causes}). Darken the room, or change the threshold "
            f"from {threshold}."
        )
    table = np.array(list(lamps.values()))
    name = path.absolute().name if path.is_dir() else path.stem
    return LampTrack(name, np.array(list(lamps)), table[:, _PIXEL], size, table[:, _HUE], skipped)
