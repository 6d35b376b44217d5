"""From files of detections to identities, counts over time and pictures."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.logging import print_log
from mmengine.registry import DATASETS

from ..engine.inferencer import SafeInferencer
from ..files import PathLike, as_list
from ..readers.recordings import read_in_step
from .diagnosis import Agreement
from .results import write_results
from .structures import Instant, Recording

_BLOCK = 256


def _with_images(recording: Recording, indices: range) -> Iterator[Instant]:
    """These instants, each with the images that the cameras have of it."""
    views = read_in_step(recording.sources, set(recording.frames[indices].tolist()))
    frame, images = -1, dict[int, Any]()
    for instant in map(recording.instant, indices):
        while frame < instant.frame:
            frame, images = next(views, (2**63, {}))
        if frame == instant.frame:
            instant.images = [images.get(camera) for camera in range(len(recording.rig))]
        yield instant


class RoomInferencer(SafeInferencer):
    """Needs no weights. A checkpoint, if there is one, brings a fitted prior."""

    def read(self, inputs: PathLike | Sequence[PathLike]) -> list[Recording]:
        paths = [os.fspath(path) for path in as_list(inputs)]
        options = {**self.cfg.test_dataloader.dataset, "lazy_init": True}
        if len(paths) > 3 or (len(paths) == 1 and not Path(paths[0]).is_dir()):
            raise ValueError("Name a room's folder; or its calibration, its detections and any folder of its images.")
        if len(paths) == 1:
            options["data_root"] = paths[0]
        elif paths:
            # Another dataset's choice of frames and people says nothing about these files.
            options = options if options["type"] == "RoomDataset" else {"unit": options.get("unit", "m")}
            options |= zip(("calibration", "detections", "images"), paths, strict=False)
            options |= {"type": "RoomDataset", "data_root": ".", "lazy_init": True}
        return DATASETS.build(options).recordings

    def __call__(
        self,
        inputs: PathLike | Sequence[PathLike],
        out_dir: PathLike | None = None,
        picture_interval: int | None = None,
        keep_predictions: bool = True,
    ) -> dict[str, Any]:
        """Gives `predictions`: each `frame` with its `count`, each camera's `identities`, and the people's `positions`.

        Args:
            inputs: A folder laid out as the config's dataset; or a calibration, detections, and any images' folder.
            out_dir: Where to write the tables, `counts.png` and `pictures/`.
            picture_interval: Draw one instant in so many; 0 draws none. By default, at most 100 pictures.
            keep_predictions: Whether to return them.
        """
        recordings, predictions = self.read(inputs), []
        for recording in recordings:
            folder = Path(out_dir, recording.prefix.rstrip("_") if len(recordings) > 1 else "") if out_dir else None
            for block in self._run(recording, folder, picture_interval):
                predictions += [self.postprocess(instant) for instant in block if keep_predictions]
        return {"predictions": predictions}

    def _run(self, recording: Recording, out_dir: Path | None, picture_interval: int | None) -> Iterator[list[Instant]]:
        names, frames = [camera.name for camera in recording.rig], recording.frames
        agreement = Agreement(names)
        every = range(len(frames))
        matched = self.model.predict(_with_images(recording, every) if self.model.rules.needs_features else recording)
        instants = (replace(instant, images=()) for instant, _ in self.progress(matched, len(frames), 0))
        interval = -(-len(frames) // 100) if picture_interval is None else picture_interval
        drawn = dict.fromkeys(frames[::interval].tolist()) if out_dir and interval > 0 else {}
        with write_results(out_dir, names) if out_dir else nullcontext() as write:
            while block := list(islice(instants, _BLOCK)):
                agreement.add(block)
                drawn |= {instant.frame: instant.match for instant in block if instant.frame in drawn}
                if write:
                    write(block)
                yield block
        if out_dir and drawn:
            for instant in _with_images(recording, every[::interval]):
                instant.match = drawn[instant.frame]
                self.visualize(None, instant, out_dir)
        print_log(agreement.summary(), "current")
        for fault in agreement.faults():
            print_log(fault, "current", level=logging.WARNING)

    def postprocess(self, instant: Instant) -> dict[str, Any]:
        assert instant.match is not None
        match = instant.match
        return {
            "frame": instant.frame,
            "count": match.count,
            "identities": match.identities,
            "positions": match.positions,
        }

    def _init_pipeline(self, cfg: Config) -> None:
        return None
