"""Terrace, Wildtrack and MultiviewX: one folder layout, and three ways to number the ground."""

import math
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from mmengine.logging import print_log

from ..geometry import GroundArea, Rig, load_cameras
from ..readers.frames import numbered_files
from ..readers.view_labels import read_view_labels
from .scene import People, Scene


@dataclass(frozen=True)
class Layout:
    """Attributes:
    unit: The calibration's unit.
    step: The spacing of position ids, in metres. They count along x first.
    offset: Where an id lies in its step: 0 at the corner, 0.5 in the middle.
    first_val_frame: Our choice: the last 40 training frames are held out.
    """

    name: str
    cameras: int
    image_size: tuple[int, int]
    unit: str
    area: GroundArea
    step: float
    offset: float
    first_val_frame: int
    first_test_frame: int

    @property
    def id_grid(self) -> tuple[int, int]:
        """The number of ids along x and along y."""
        columns, rows = (round(side / self.step) for side in self.area.size)
        return columns, rows

    def positions(self, ids: np.ndarray) -> np.ndarray:
        """Position ids (M,) to metres (M, 2)."""
        rows, columns = np.divmod(ids, self.id_grid[0])
        return (np.stack([columns, rows], -1) + self.offset) * self.step + (self.area.x_min, self.area.y_min)


TERRACE = Layout("Terrace", 4, (360, 288), "mm", GroundArea(-0.5, 7, -1.5, 9.5), 0.25, 0.5, 2190, 2516)
WILDTRACK = Layout("Wildtrack", 7, (1920, 1080), "cm", GroundArea(-3, 9, -9, 27), 0.025, 0, 1600, 1800)
MULTIVIEWX = Layout("MultiviewX", 6, (1920, 1080), "m", GroundArea(0, 25, 0, 16), 0.025, 0, 320, 360)


def _read_people(path: Path, layout: Layout) -> People:
    ids, boxes = read_view_labels(path, layout.cameras)
    for index, position_id in enumerate(ids):
        if position_id not in range(math.prod(layout.id_grid)):
            raise ValueError(f"{path}, person {index}: positionID {position_id!r} is not on {layout.name}'s grid")
    return People(layout.positions(np.array(ids, dtype=int)), boxes)


def _read_labels(folder: Path, layout: Layout) -> dict[int, People]:
    labels, unseen = {}, 0
    for frame, path in numbered_files(folder, (".json",)).items():
        positions, boxes = _read_people(path, layout)
        assert boxes is not None
        seen = np.isfinite(boxes).any((1, 2))
        labels[frame] = People(positions[seen], boxes[seen])
        unseen += int((~seen).sum())
    if unseen:
        print_log(f"{folder}: {unseen} people whom no camera sees are left out, as in the benchmark", "current")
    return labels


def read_layout(root: Path, layout: Layout) -> Scene:
    if not (root / "calibrations").is_dir():
        raise FileNotFoundError(
            f"{root} has no calibrations/ folder. Point --data-root at {layout.name}; docs/datasets.md says "
            "where to get it."
        )
    rig = Rig(load_cameras(root, layout.unit, image_size=layout.image_size))
    if len(rig) != layout.cameras:
        raise ValueError(f"{root} has {len(rig)} cameras, and {layout.name} has {layout.cameras}")
    val, test = layout.first_val_frame, layout.first_test_frame
    return Scene(
        origin=root,
        rig=rig,
        area=layout.area,
        sources=[root / "Image_subsets" / f"C{index + 1}" for index in range(len(rig))],
        image_sizes=[layout.image_size] * len(rig),
        splits={"train": [range(val)], "val": [range(val, test)], "test": [range(test, sys.maxsize)]},
        read_labels=partial(_read_labels, root / "annotations_positions", layout),
    )
