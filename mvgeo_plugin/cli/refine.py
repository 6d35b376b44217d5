"""Refine the viewpoints in a detector's KITTI result files by the scene. It needs no images."""

import argparse
import re
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Imported here, so that other commands do not wait for numba.
    from ..viewpoint.options import CHOICES

    parser.add_argument("results", type=Path, help="a folder with a .txt for each frame")
    parser.add_argument(
        "--data-root", type=Path, default="data/kitti", help="KITTI's folder, with labels and calibration"
    )
    parser.add_argument("--out-dir", type=Path, default="work_dirs/refined")
    parser.add_argument("--train-split", default="train", help="the frames whose labels the scene learns")
    parser.add_argument(
        "--subset", choices=["training", "testing"], default="training", help="where the results' frames lie"
    )
    parser.add_argument(
        "--held-out", type=Path, help="the detector's results on other, labelled frames, to fit the fusion"
    )
    parser.add_argument("--classes", nargs="+", help="default: all types in the results")
    parser.add_argument("--bins", type=int, default=8)
    for name, choices in CHOICES.items():
        parser.add_argument(f"--{name}", choices=choices, default=choices[0])


def run(args: argparse.Namespace) -> None:
    from ..kitti.drives import has_drives
    from ..viewpoint.options import SceneOptions
    from ..viewpoint.refinement import refine_results

    options = SceneOptions(args.bins, args.generator, args.fusion, args.prior)
    scores = refine_results(
        args.results, args.data_root, args.out_dir, options, args.train_split, args.classes, args.subset, args.held_out
    )
    if not has_drives(args.data_root):
        print(f"{args.data_root} has no mapping/, so each frame counted as a drive of its own.")
    if scores:
        print(f"{'in percent':<42}{'before':>8}{'after':>8}")
    for name, (before, after) in scores.items():
        if re.search("AOS40/moderate|MPPE", name):
            print(f"{name:<42}{before:8.2f}{after:8.2f}".replace("     nan", "       -"))
    print(f"Results: {args.out_dir}")
