"""Datasets whose samples are instants: all cameras' boxes at one moment."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset

from ..engine.spacing import spread
from ..geometry import Rig, load_cameras
from ..readers.frames import numbered_files
from ..readers.images import IMAGE_SUFFIXES
from .diagnosis import Agreement
from .fitting import fit_prior, gather_evidence
from .layouts import find_calibration, find_detections, find_image_folder, read_files, read_frida, read_labelled_views
from .matcher import GeometricMatcher
from .structures import Instant, Recording


class InstantDataset(BaseDataset):
    """Args:
    data_root: The dataset's folder.
    calibration: What `load_cameras` reads, from `data_root` on. By default its `cameras.json` or `.yaml`.
    unit: The calibration's unit, unless it is our own file.
    frames: Use only the frames from the first of these two numbers to the second. None leaves an end open.
    people: Use only the boxes with these person ids, as in a fold of FRIDA's protocol.
    indices: Use only the first so many instants, or these ones.
    lazy_init: Read nothing until it is needed.
    """

    METAINFO = {"classes": ("person",)}  # noqa: RUF012
    usual_calibrations: Sequence[str] = ("cameras.json", "cameras.yaml", "cameras.yml")

    def __init__(
        self,
        data_root: str,
        calibration: str | None = None,
        unit: str = "m",
        frames: Sequence[int | None] = (None, None),
        people: Sequence[int] | None = None,
        indices: int | Sequence[int] | None = None,
        lazy_init: bool = False,
    ) -> None:
        self.root, self.calibration, self.unit = Path(data_root), calibration, unit
        self.frames, self.people = frames, people
        self._files: dict[Path, Mapping[int, Path]] = {}
        super().__init__(indices=indices, lazy_init=lazy_init, serialize_data=False)

    @abstractmethod
    def read_recordings(self) -> list[Recording]: ...

    @cached_property
    def rig(self) -> Rig:
        path = (
            self.root / self.calibration if self.calibration else find_calibration(self.root, self.usual_calibrations)
        )
        return Rig(load_cameras(path, self.unit))

    @cached_property
    def recordings(self) -> list[Recording]:
        chosen = []
        for recording in self.read_recordings():
            found = recording.detections
            if self.people is not None:
                recording = replace(recording, detections=found.where(np.isin(found.person_ids, self.people)))
            chosen.append(recording.between(*self.frames))
        if not (chosen := [recording for recording in chosen if len(recording.frames)]):
            raise ValueError(f"{self.root} has no instant with frames={self.frames} and people={self.people}")
        return chosen

    def load_data_list(self) -> list[dict[str, Any]]:
        return [
            {"recording": number, "instant": index}
            for number, recording in enumerate(self.recordings)
            for index in range(len(recording.frames))
        ]

    def _image_file(self, source: Path | None, frame: int) -> Path | None:
        if source is None:
            return None
        if source not in self._files:
            self._files[source] = numbered_files(source, IMAGE_SUFFIXES) if source.is_dir() else {}
        return self._files[source].get(frame)

    def __getitem__(self, index: int) -> dict[str, Instant]:
        self.full_init()
        recording = self.recordings[self.data_list[index]["recording"]]
        instant = recording.instant(self.data_list[index]["instant"])
        instant.images = [self._image_file(source, instant.frame) for source in recording.sources]
        return {"data_samples": instant}

    def _spread(self, count: int) -> list[Instant]:
        return [self[index]["data_samples"] for index in spread(range(len(self)), count)]

    def preview(self, count: int) -> Iterator[tuple[None, Instant]]:
        """For `mvgeo browse`."""
        return ((None, instant) for instant in self._spread(count))

    def diagnose(self) -> list[str]:
        """For `mvgeo browse`: where the calibration contradicts the boxes."""
        instants, matcher = self._spread(200), GeometricMatcher()
        rig, ids = instants[0].rig, [instant.person_ids for instant in instants]
        evidence = gather_evidence(rig, [instant.boxes for instant in instants], ids)
        if sum(len(part.lines) for part in evidence) >= 50:
            matcher.prior = replace(matcher.prior, person_height=fit_prior(evidence, matcher.prior).person_height)
        agreement = Agreement([camera.name for camera in rig])
        agreement.add(list(matcher.predict(instants)))
        return agreement.faults()


class RoomDataset(InstantDataset):
    """A room of your own, with a CSV of detections or a CEPDOF-style JSON file for each camera.

    Args:
        detections, images: Their paths from `data_root` on, if they do not have the usual names.
        min_score: Boxes that have a lower score are left out.
    """

    def __init__(
        self,
        data_root: str,
        detections: str | None = None,
        images: str | None = None,
        min_score: float = -math.inf,
        **common: Any,
    ) -> None:
        self.detections, self.images, self.min_score = detections, images, min_score
        super().__init__(data_root, **common)

    def read_recordings(self) -> list[Recording]:
        detections = self.root / self.detections if self.detections else find_detections(self.root)
        images = self.root / self.images if self.images else None if self.detections else find_image_folder(self.root)
        return [read_files(self.rig, detections, images, self.min_score)]


class FRIDADataset(InstantDataset):
    """Args:
    segments: Their numbers. By default, all.
    """

    def __init__(self, data_root: str, segments: Sequence[int] | None = None, **common: Any) -> None:
        self.segments = None if segments is None else np.atleast_1d(segments).tolist()
        super().__init__(data_root, **common)

    def read_recordings(self) -> list[Recording]:
        return read_frida(self.root, self.rig, self.segments)


class LabelledViewsDataset(InstantDataset):
    """The labelled boxes of Terrace, Wildtrack or MultiviewX, by default with the folder's `calibrations`."""

    usual_calibrations = ("calibrations",)

    def read_recordings(self) -> list[Recording]:
        return [read_labelled_views(self.root, self.rig)]
