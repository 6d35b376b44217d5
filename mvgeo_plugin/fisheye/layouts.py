"""The folders in which recordings lie: a room of one's own, FRIDA's, and Wildtrack's."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import list_files, list_folders
from ..geometry import Rig
from ..readers.frames import numbered_files
from ..readers.view_labels import read_view_labels
from .detection_files import camera_named, read_detections_csv, read_rotated_boxes
from .structures import Detections, Recording

_VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".m4v", ".webm", ".mpg", ".ts")


def _entry(folder: Path, *names: str) -> Path | None:
    """The first of these in the folder, in any letter case."""
    present = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return next((present[name.lower()] for name in names if name.lower() in present), None)


def _needed(folder: Path, *names: str) -> Path:
    if (path := _entry(folder, *names)) is None:
        raise FileNotFoundError(f"{folder} has no {' or '.join(names)}. docs/fisheye.md describes the layouts.")
    return path


def find_calibration(root: Path, names: Sequence[str]) -> Path:
    return _needed(root, *names)


def find_sources(folder: Path | None, rig: Rig) -> list[Path | None]:
    """Each camera's image folder or video, by its name."""
    sources: list[Path | None] = [None] * len(rig)
    for path in [*list_files(folder, _VIDEO_SUFFIXES), *list_folders(folder)] if folder else ():
        if (index := camera_named(rig, path.name if path.is_dir() else path.stem)) is not None:
            sources[index] = path
    if folder and not any(sources):
        raise ValueError(f"{folder} has no folder or video named after a camera: {[camera.name for camera in rig]}")
    return sources


def read_files(rig: Rig, detections: Path, images: Path | None = None, min_score: float = -math.inf) -> Recording:
    """`detections` is a CSV, or a folder with a JSON file for each camera."""
    if detections.is_dir():
        files = [(path.stem, path) for path in list_files(detections, (".json",))]
        found = read_rotated_boxes(files, rig, min_score)
    elif detections.suffix.lower() == ".json":
        raise ValueError(f"{detections} holds one camera's boxes. Name the folder with a <camera>.json for each.")
    else:
        found = read_detections_csv(detections, rig, min_score)
    if not len(found.frames):
        raise ValueError(f"{detections} holds no frame. A folder needs a <camera>.json for each camera.")
    return Recording(detections, rig, found, find_sources(images, rig))


def find_detections(root: Path) -> Path:
    return _needed(root, "detections.csv", "detections", "annotations")


def find_image_folder(root: Path) -> Path | None:
    return _entry(root, "images", "videos")


def read_frida(root: Path, rig: Rig, segments: Sequence[int] | None = None) -> list[Recording]:
    annotations, frames, recordings = _needed(root, "Annotations"), _entry(root, "Frames"), []
    named = [_needed(annotations, f"Segment_{number}") for number in segments or ()]
    for segment in named or list_folders(annotations):
        files = [(folder.name, _needed(folder, "data2.json")) for folder in list_folders(segment)]
        sources = find_sources(frames and _entry(frames, segment.name), rig)
        recordings.append(Recording(segment, rig, read_rotated_boxes(files, rig), sources, f"{segment.name}_"))
    return recordings


def read_labelled_views(root: Path, rig: Rig) -> Recording:
    """Wildtrack's layout, which Terrace and MultiviewX share. An entry of a frame's file is one person."""
    folder, parts = _needed(root, "annotations_positions"), []
    for frame, path in numbered_files(folder, (".json",)).items():
        _, corners = read_view_labels(path, len(rig))
        # A last, unseen person keeps an empty frame.
        corners = np.concatenate([corners, np.full((1, len(rig), 4), np.nan)])
        people, cameras = np.indices(corners.shape[:2]).reshape(2, -1)
        low, high = corners[people, cameras, :2], corners[people, cameras, 2:]
        boxes = np.column_stack([(low + high) / 2, high - low, np.zeros(len(low))])
        parts.append(Detections(np.full(len(boxes), frame), cameras, boxes, people))
    sources = [_entry(root / "Image_subsets", f"C{number}") for number in range(1, len(rig) + 1)]
    return Recording(folder, rig, Detections.join(parts), sources)
