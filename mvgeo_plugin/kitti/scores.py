"""KITTI's official scores."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..files import PathLike, list_files
from .curves import LEVELS, class_curves
from .objects import NO_ANGLE, Objects, frame_names, read_frame_list, read_objects

MEASURES = ("AP", "BEV", "3D")
# The official overlap, and the looser one that papers also report for BEV and 3D.
OVERLAPS = {"Car": (0.7, 0.5), "Pedestrian": (0.5, 0.25), "Cyclist": (0.5, 0.25)}


def official_classes(classes: Sequence[str]) -> list[str]:
    """Those of them that KITTI scores, in its spelling."""
    return [name for name in OVERLAPS if name.lower() in map(str.lower, classes)]


def average_precision(curve: np.ndarray, points: int = 40) -> float:
    """In percent, over 40 or 11 points of recall."""
    return 100 * float(curve[1:].mean() if points == 40 else curve[::4].mean())


def score_objects(
    truth: Objects, found: Objects, classes: Sequence[str] | None = None, measures: Sequence[str] = MEASURES
) -> dict[str, float]:
    """Like `score_results`, for objects whose frames are numbered alike.

    Args:
        classes: Score these even if they have no detection.
        measures: Any of 'AP' (which brings AOS), 'BEV' and '3D'.
    """
    if unknown := {*measures} - {*MEASURES} | {*(classes or ())} - OVERLAPS.keys():
        raise ValueError(f"KITTI scores {', '.join(OVERLAPS)} by {', '.join(MEASURES)}, not {', '.join(unknown)}")
    has_3d = (found.values[:, 7:10] > 0).all(1) & (found.values[:, 10:13] != -1000).all(1)
    usable = {"AP": found.image_boxes[:, 0] >= 0, "BEV": has_3d, "3D": has_3d}
    if len(found) and not classes and not found.named(*OVERLAPS).any():
        raise ValueError(
            f"No detection is a {', '.join(OVERLAPS)}. Their types are {sorted(set(found.names.tolist()))[:9]}"
        )
    if len(found) and not np.ptp(found.image_boxes[:, 1::2], axis=1).any():
        raise ValueError("No detection has a box in the image. KITTI needs their heights, also for BEV and 3D.")
    with_angles = not (found.alphas == NO_ANGLE).any()
    scores = {}
    for name in classes or OVERLAPS:
        official, loose = OVERLAPS[name]
        for measure in (measure for measure in measures if classes or usable[measure][found.named(name)].any()):
            for overlap in [official] if measure == "AP" else [official, loose]:
                suffix = "" if overlap == official else f"@{overlap}"
                for level, curves in class_curves(truth, found, name, measure, overlap, LEVELS).items():
                    named = {measure: curves.precision}
                    if measure == "AP" and with_angles:
                        named["AOS"] = curves.similarity
                    for title, curve in named.items():
                        for points in (11, 40):
                            scores[f"{name}/{title}{points}{suffix}/{level}"] = average_precision(curve, points)
    return scores


def score_results(
    label_dir: PathLike, result_dir: PathLike, frames: Sequence[str] | PathLike | None = None
) -> dict[str, float]:
    """Scores a folder of result files as KITTI's devkit does.

    Args:
        frames: Names such as '000001', or a file of them. Each needs a result file, which may be empty. By default,
            only the frames that have one.

    Returns:
        Percentages under keys such as `Car/AP40/moderate`, with `AP`, `AOS`, `BEV` or `3D`, and `11` or `40`.
        `Car/BEV40@0.5/moderate` and the like use the looser overlap. A class without detections has no keys;
        nor has AOS if any detection lacks an alpha, or BEV and 3D without 3D boxes.
    """
    frames = read_frame_list(frames) if isinstance(frames, str | os.PathLike) else frames
    listed = [file.stem for file in list_files(Path(result_dir), [".txt"])] if frames is None else list(frames)
    names = frame_names(listed, result_dir if frames is None else "frames")
    truth = read_objects([Path(label_dir, f"{name}.txt") for name in names])
    return score_objects(truth, read_objects([Path(result_dir, f"{name}.txt") for name in names], scored=True))
