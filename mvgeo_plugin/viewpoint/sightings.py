"""Boxes in images, with all that the scene models know of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from ..kitti import Objects, read_objects
from ..kitti.calibration import read_projection
from ..kitti.drives import drive_numbers
from ..kitti.folder import KittiFrame
from ..kitti.objects import NO_ANGLE
from ..kitti.overlaps import overlapping_pairs

NO_DRIVE = -1


def view_of(projection: Any, image_size: Sequence[int]) -> np.ndarray:
    """A camera as 14 numbers: P2, then the image's width and height."""
    return np.append(np.asarray(projection, float).reshape(12), image_size)


def halves_by_drive(drives: np.ndarray) -> np.ndarray:
    """0 or 1 for each, with whole drives dealt out by their size."""
    _, which, sizes = np.unique(drives, return_inverse=True, return_counts=True)
    halves = np.empty(len(sizes), int)
    halves[np.argsort(-sizes, kind="stable")] = (np.arange(len(sizes)) + 1) // 2 % 2
    return halves[which]


def match_to_truth(truth: Objects, found: Objects, least: float = 0.5) -> np.ndarray:
    """For each detection, the best first, the free label of its name that it overlaps most, above this IoU; or -1."""
    (rows, columns), overlaps = overlapping_pairs(truth, found, "AP", least)
    alike = np.char.lower(truth.names[rows]) == np.char.lower(found.names[columns])
    matches, taken = np.full(len(found), -1), set()
    for pair in np.lexsort((-overlaps, columns, -found.scores[columns])):
        if alike[pair] and matches[columns[pair]] < 0 and rows[pair] not in taken:
            matches[columns[pair]] = rows[pair]
            taken.add(rows[pair])
    return matches


@dataclass(frozen=True)
class Sightings:
    """Attributes:
    values: (N, 15), as in `Objects`.
    labels: (N,), the class, or -1 for any other.
    views: (N, 14); see `view_of`.
    drives: (N,). A box learns nothing from its own drive.
    true_alphas: (N,), of the label that a detection has found, or -10.
    """

    values: np.ndarray
    labels: np.ndarray
    views: np.ndarray
    drives: np.ndarray
    true_alphas: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> "Sightings":
        return Sightings(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def alphas(self) -> np.ndarray:
        return self.values[:, 2]

    @property
    def boxes(self) -> np.ndarray:
        return self.values[:, 3:7]

    @property
    def scores(self) -> np.ndarray:
        return self.values[:, 14]


def as_objects(boxes: np.ndarray, names: Any, scores: np.ndarray, alphas: np.ndarray) -> Objects:
    """One frame's 2D detections, with KITTI's marks for what is not known."""
    values = np.tile([-1.0, -1, 0, 0, 0, 0, 0, -1, -1, -1, -1000, -1000, -1000, NO_ANGLE, 0], (len(boxes), 1))
    values[:, 2], values[:, 3:7], values[:, 14] = alphas, boxes, scores
    return Objects(np.asarray(names, str), values, np.zeros(len(boxes), int))


def detections_of(instances: Mapping[str, Any], classes: Sequence[str], angle: str = "alphas") -> Objects:
    boxes, scores = (instances[key].detach().double().cpu().numpy() for key in ("bboxes", "scores"))
    alphas = instances[angle].detach().double().cpu().numpy() if angle in instances else np.full(len(boxes), NO_ANGLE)
    return as_objects(boxes, np.array(classes)[instances["labels"].cpu().numpy()], scores, alphas)


class FrameSet:
    """Some frames of a KITTI folder. It needs no images."""

    def __init__(self, root: Path, names: Sequence[str], subset: str = "training") -> None:
        frames = [KittiFrame(root / subset, name) for name in names]
        self.views = np.array(
            [view_of(read_projection(frame.calibration_path), frame.image_size()) for frame in frames]
        )
        self.truth, self.drives = None, np.full(len(names), NO_DRIVE)
        if frames[0].has_labels:
            self.truth = read_objects([frame.label_path for frame in frames])
            self.drives = drive_numbers(root, names)

    def sightings(self, classes: Sequence[str], found: Objects | None = None) -> Sightings:
        """Of detections in these frames, or else of their labels."""
        objects = self.truth if found is None else found
        if objects is None:
            raise ValueError("These frames have no label_2/ to learn from.")
        labels, true_alphas = np.full(len(objects), -1), np.full(len(objects), NO_ANGLE)
        for label, name in enumerate(classes):
            labels[objects.named(name)] = label
        if found is not None and self.truth is not None:
            true_alphas = np.append(self.truth.alphas, NO_ANGLE)[match_to_truth(self.truth, found)]
        return Sightings(objects.values, labels, self.views[objects.frames], self.drives[objects.frames], true_alphas)
