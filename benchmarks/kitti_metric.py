"""KITTI's 2D AP and AOS beside mmdet3d's kitti_eval, both warmed up and with the files read already."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import describe_machine, median_seconds, traced_megabytes
from mmdet3d.evaluation.functional.kitti_utils import kitti_eval

from mvgeo_plugin import kitti
from mvgeo_plugin.kitti.scores import OVERLAPS


def split_frames(objects: kitti.Objects, count: int) -> list[kitti.Objects]:
    starts = np.searchsorted(objects.frames, np.arange(count + 1))
    return [objects[starts[frame] : starts[frame + 1]] for frame in range(count)]


def as_annotations(frame: kitti.Objects) -> dict[str, Any]:
    columns = {"truncated": 0, "occluded": 1, "alpha": 2, "bbox": slice(3, 7), "score": 14}
    return {"name": frame.names, **{name: frame.values[:, index].copy() for name, index in columns.items()}}


def table_row(true_frames: list[kitti.Objects], found_frames: list[kitti.Objects], repeats: int) -> str:
    truth, found = kitti.Objects.join(true_frames), kitti.Objects.join(found_frames)
    classes = [name for name in OVERLAPS if found.named(name).any()]
    annotations = [list(map(as_annotations, frames)) for frames in (true_frames, found_frames)]
    runs = {
        "mmdet3d": lambda: kitti_eval(*annotations, classes, ["bbox"]),
        "ours": lambda: kitti.score_objects(truth, found, classes, ["AP"]),
        "all": lambda: kitti.score_objects(truth, found, classes),
    }
    seconds = median_seconds(runs, repeats)
    cells = {name: f"{1000 * value:,.0f} ms" for name, value in seconds.items()}
    for name, run in runs.items():
        # On more frames, tracing mmdet3d takes minutes.
        if name != "mmdet3d" or len(true_frames) < 10_000:
            cells[name] += f", {traced_megabytes(run):,.0f} MB"
    peer, ours, everything = cells.values()
    ratio = seconds["mmdet3d"] / seconds["ours"]
    return f"| {len(true_frames)} | {len(classes)} | {peer} | {ours} | {ratio:.1f}x | {everything} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("label_dir", type=Path)
    parser.add_argument("result_dir", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    torch.set_num_threads(1)

    files = sorted(args.result_dir.glob("*.txt"))
    truth = split_frames(kitti.read_objects([args.label_dir / file.name for file in files]), len(files))
    found = split_frames(kitti.read_objects(files, scored=True), len(files))
    print(describe_machine())
    print("| frames | classes | mmdet3d | ours | speed-up | ours with BEV and 3D |")
    for count in (len(files) // 10, len(files), 10 * len(files)):
        print(
            table_row((10 * truth)[:count], (10 * found)[:count], 1 if count > len(files) else args.repeats), flush=True
        )


if __name__ == "__main__":
    main()
