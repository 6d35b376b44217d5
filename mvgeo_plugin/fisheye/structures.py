"""A recording's detections, and one instant of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..geometry import Rig
from ..readers.images import read_image
from .batch import MAX_BOXES
from .matching import Match

# People who have a name, not a number, get ids from this one up.
NAMED_IDS = 10**15


class Detections(NamedTuple):
    """Attributes:
    frames: (N,).
    cameras: (N,), indices into the rig.
    boxes: (N, 5): centre, width, height and degrees. A bare centre has a size of 0. A row of NaN only says that
        its frame was looked at.
    person_ids: (N,), -1 where the person is not known.
    """

    frames: np.ndarray
    cameras: np.ndarray
    boxes: np.ndarray
    person_ids: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Detections"]) -> "Detections":
        none = (np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 5)), np.empty(0, np.int64))
        return cls(*(np.concatenate(columns) for columns in zip(none, *parts, strict=True)))

    def where(self, chosen: np.ndarray) -> "Detections":
        return Detections(*(column[chosen] for column in self))


@dataclass(slots=True)
class Instant:
    """What K cameras saw at one moment, and once it is matched, who is who.

    Attributes:
        boxes: Each camera's, (N, 5).
        person_ids: Each camera's, (N,).
        images: Each camera's image, its file, or None.
    """

    name: str
    frame: int
    rig: Rig
    boxes: list[np.ndarray]
    person_ids: list[np.ndarray]
    images: Sequence[np.ndarray | Path | None]
    match: Match | None = None

    def load_images(self) -> list[np.ndarray | None]:
        images = [read_image(image) if isinstance(image, Path) else image for image in self.images]
        for camera, image in zip(self.rig, images, strict=True):
            if image is not None and camera.image_size not in (None, image.shape[1::-1]):
                raise ValueError(
                    f"{self.name}: camera {camera.name} is calibrated for {camera.image_size} pixels, but its image "
                    f"has {image.shape[1::-1]}"
                )
        return images


@dataclass
class Recording:
    """Attributes:
    origin: The file or folder that messages name.
    sources: Each camera's image folder or video, or None.
    prefix: What comes before the frame's number in an instant's name.
    frames: The numbers of the instants, rising.
    """

    origin: Path
    rig: Rig
    detections: Detections
    sources: Sequence[Path | None]
    prefix: str = ""
    frames: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        given = self.detections
        self.frames = np.unique(given.frames)
        order = np.lexsort([given.cameras, given.frames])
        self.detections = found = given.where(order[np.isfinite(given.boxes[order, 0])])
        slots = np.searchsorted(self.frames, found.frames) * len(self.rig) + found.cameras
        self._edges = np.searchsorted(slots, np.arange(len(self.frames) * len(self.rig) + 1))
        self._check(slots)

    def _check(self, slots: np.ndarray) -> None:
        found = self.detections

        def fault(row: int, cause: str) -> ValueError:
            camera = self.rig[found.cameras[row]].name
            return ValueError(f"{self.origin}: frame {found.frames[row]}, camera {camera}: {cause}")

        sizes = np.diff(self._edges[:: len(self.rig)])
        if sizes.max(initial=0) > MAX_BOXES:
            frame = self.frames[sizes.argmax()]
            raise ValueError(f"{self.origin}: frame {frame} has {sizes.max()} boxes, above the limit of {MAX_BOXES}")
        order = np.lexsort([found.person_ids, slots])
        ids = found.person_ids[order]
        if (twice := (np.diff(slots) == 0) & (np.diff(ids) == 0) & (ids[1:] >= 0)).any():
            person, places = ids[twice.argmax()], found.boxes[order[twice.argmax() :][:2], :2].tolist()
            raise fault(
                order[twice.argmax()],
                f"{f'person {person}' if person < NAMED_IDS else 'a person'} has two boxes, at {places}",
            )
        if len(found.boxes) > 4 and found.boxes[:, :4].max() <= 1:
            raise ValueError(f"{self.origin}: no value of a box is above 1. Give them in pixels, not as shares.")
        for index, camera in enumerate(self.rig):
            if camera.image_size:
                boxes = found.boxes[(own := np.flatnonzero(found.cameras == index)), :4]
                # A labelled box may reach out of the image, but must touch it.
                reach = np.add(camera.image_size, 1) / 2 + np.hypot(boxes[:, 2:3], boxes[:, 3:]) / 2 + 16
                if (outside := (abs(boxes[:, :2] - np.divide(camera.image_size, 2)) > reach).any(1)).any():
                    place = boxes[outside.argmax(), :2].tolist()
                    cause = f"a box at {place} lies outside the {camera.image_size} pixels of the calibration"
                    raise fault(own[outside.argmax()], cause)

    def between(self, first: int | None, last: int | None) -> "Recording":
        """Only the frames from the first to the last. None leaves an end open."""
        kept = self.frames[(self.frames >= (first or 0)) & (last is None or self.frames <= last)]
        if len(kept) == len(self.frames):
            return self
        marks = Detections(kept, np.zeros_like(kept), np.full((len(kept), 5), np.nan), np.full_like(kept, -1))
        found = self.detections.where(np.isin(self.detections.frames, kept))
        return replace(self, detections=Detections.join([found, marks]))

    def instant(self, index: int) -> Instant:
        cameras, frame = len(self.rig), int(self.frames[index])
        edges = self._edges[index * cameras : (index + 1) * cameras + 1].tolist()
        spans = list(map(slice, edges, edges[1:]))
        boxes, ids = ([column[span] for span in spans] for column in self.detections[2:])
        return Instant(f"{self.prefix}{frame:06d}", frame, self.rig, boxes, ids, [None] * cameras)

    def __iter__(self) -> Iterator[Instant]:
        return map(self.instant, range(len(self.frames)))
