"""Pictures of an instant: each view with its boxes, and a floor plan. One person has one colour."""

import math
from typing import Any

import cv2
import numpy as np

from ..engine.visualizer import PictureVisualizer, put_text
from ..geometry import Camera
from .crops import box_corners
from .likelihood import standing_places
from .mapping import sight_lines
from .options import Prior
from .structures import NAMED_IDS, Instant

_UNKNOWN = (170, 170, 170)


def _colour(person: int) -> tuple[int, int, int]:
    if person < 0:
        return _UNKNOWN
    shade = np.array([[[person * 68.75 % 180, 230 - 80 * (person // 8 % 2), 255]]], np.uint8)
    blue, green, red = cv2.cvtColor(shade, cv2.COLOR_HSV2BGR)[0, 0].tolist()
    return blue, green, red


def _mark(tile: np.ndarray, place: np.ndarray, person: int, radius: int) -> None:
    if np.isfinite(place).all():
        x, y = place.clip(-1e4, 1e4).round().astype(int).tolist()
        cv2.circle(tile, (x, y), radius, _colour(person), -1, cv2.LINE_AA)
        put_text(tile, str(person) if person >= 0 else "", (x + 5, y - 5), _colour(person))


class RoomVisualizer(PictureVisualizer):
    """Draws the matched people, or before matching the labelled ones. It needs no images.

    Args:
        tile_size: The side of each view and of the plan, in pixels.
    """

    def __init__(self, name: str = "visualizer", tile_size: int = 512, **common: Any) -> None:
        super().__init__(name, **common)
        self.tile_size = tile_size

    def _blank(self) -> np.ndarray:
        return np.full((self.tile_size, self.tile_size, 3), 40, np.uint8)

    def _view(self, camera: Camera, image: np.ndarray | None, boxes: np.ndarray, people: np.ndarray) -> np.ndarray:
        tile = self._blank()
        size = camera.image_size or (2 * camera.camera_matrix[:2, 2]).clamp(min=1).tolist()
        scale = self.tile_size / max(size if image is None else image.shape[:2])
        if image is not None:
            small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            tile[: small.shape[0], : small.shape[1]] = small
        for box, corners, person in zip(boxes, box_corners(boxes), people.tolist(), strict=True):
            outline = (corners * scale).clip(-1e4, 1e4).round().astype(np.int32)
            cv2.polylines(tile, [outline], True, _colour(person), 1, cv2.LINE_AA)
            _mark(tile, box[:2] * scale, person, 2)
        put_text(tile, camera.name, (6, 16))
        return tile

    def _plan(self, instant: Instant, positions: np.ndarray, people: np.ndarray, title: str) -> np.ndarray:
        tile, cameras = self._blank(), instant.rig.centres.detach().numpy()
        # The view depends on the cameras alone, so that it stays still from frame to frame.
        middle = (cameras[:, :2].min(0) + cameras[:, :2].max(0)) / 2
        half = np.ptp(cameras[:, :2], axis=0).max() / 2 + 1.5 * cameras[:, 2].max()

        def pixels(metres: np.ndarray) -> np.ndarray:
            return ((metres - middle) / half * (1, -1) + 1) * self.tile_size / 2

        lines = pixels(middle.round() + np.arange(-math.ceil(half), half + 1)[:, None]).round().astype(int)
        inside = (lines >= 0) & (lines < self.tile_size)
        tile[:, lines[inside[:, 0], 0]] = tile[lines[inside[:, 1], 1]] = 62
        for camera, (x, y) in zip(instant.rig, pixels(cameras[:, :2]).round().astype(int).tolist(), strict=True):
            cv2.drawMarker(tile, (x, y), (255, 255, 255), cv2.MARKER_DIAMOND, 12)
            put_text(tile, camera.name, (x + 8, y + 14))
        for place, person in zip(pixels(positions).clip(4, self.tile_size - 4), people.tolist(), strict=True):
            _mark(tile, place, person, 4)
        put_text(tile, f"{instant.name}: {title}. Squares of 1 m.", (6, 16))
        return tile

    def draw(self, inputs: Any, sample: Instant) -> np.ndarray:
        if sample.match:
            people, count = sample.match.identities, sample.match.count
            plan = self._plan(sample, sample.match.positions, np.arange(count), f"{count} people")
        else:
            people = [np.where(ids < 0, -1, ids % NAMED_IDS) for ids in sample.person_ids]
            cameras = np.repeat(np.arange(len(people)), [len(ids) for ids in people])
            prints = standing_places(*sight_lines(sample.rig, cameras, np.concatenate(sample.boxes)[:, :2]), Prior())
            plan = self._plan(sample, prints[:, :2], np.concatenate(people), "each box, for a person of 1.70 m")
        tiles = [*map(self._view, sample.rig, sample.load_images(), sample.boxes, people), plan]
        columns = len(tiles) if len(tiles) < 4 else math.ceil(math.sqrt(len(tiles)))
        tiles += [self._blank()] * (-len(tiles) % columns)
        return np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
