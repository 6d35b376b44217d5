"""The poster's two tables, on KITTI's validation labels and real detectors' results. Cars, MPPE, easy / all.

The scene learns from the training labels. Whatever learns from detections is fitted on the other half of the drives.
"""

import argparse
from pathlib import Path

import numpy as np

from mvgeo_plugin.geometry.angles import wrap
from mvgeo_plugin.kitti import Objects, read_objects
from mvgeo_plugin.kitti.folder import split_frames
from mvgeo_plugin.viewpoint.bins import viewpoint_of
from mvgeo_plugin.viewpoint.options import CHOICES, SceneOptions
from mvgeo_plugin.viewpoint.refinement import with_alphas
from mvgeo_plugin.viewpoint.scene import cross_fitted
from mvgeo_plugin.viewpoint.scores import viewpoint_scores
from mvgeo_plugin.viewpoint.sightings import FrameSet

CARS = ["Car"]


def weakened(found: Objects) -> Objects:
    """30 degrees of noise, a half-turn for one in five, and then the bin's middle."""
    random = np.random.default_rng(0)
    alphas = found.alphas + random.normal(0, np.pi / 6, len(found)) + np.pi * (random.random(len(found)) < 0.2)
    return with_alphas(found, wrap(viewpoint_of(alphas, 8) * np.pi / 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kitti", type=Path)
    parser.add_argument("results", type=Path, nargs="+", help="folders of results on val; the first is also weakened")
    args = parser.parse_args()
    names = split_frames(args.kitti, "val")
    val, truth = FrameSet(args.kitti, names), FrameSet(args.kitti, split_frames(args.kitti, "train")).sightings(CARS)
    labels = val.truth
    assert labels is not None
    detectors = {str(folder): read_objects([folder / f"{name}.txt" for name in names], True) for folder in args.results}
    detectors = {"labels": labels, "weak": weakened(next(iter(detectors.values()))), **detectors}

    def row(found: Objects, options: SceneOptions | None) -> str:
        found, scenes = found[found.named(*CARS)], np.full(found.named(*CARS).sum(), -1)
        if options:
            estimates = cross_fitted(truth, val.sightings(CARS, found), options)
            found, scenes = with_alphas(found, estimates.alphas), estimates.scene_elongations
        scores = viewpoint_scores(labels, found, scenes, CARS, 8)
        cells = [
            " / ".join(f"{scores.get(f'Car/{task}_MPPE/{level}', np.nan) / 100:.3f}" for level in ("easy", "all"))
            for task in ("scene_elongation" if options else "elongation", "viewpoint")
        ]
        return f"{' | '.join(cells)} | {scores.get('Car/AOS40/moderate', np.nan):.2f}"

    print("| boxes | generator, fusion | elongation | viewpoint | AOS40, moderate |")
    for name, found in detectors.items():
        # Labels have no angle to fuse, and are no hypotheses.
        fusion, generators = (
            ("none", CHOICES["generator"][:-1]) if name == "labels" else ("published", CHOICES["generator"])
        )
        settings = [SceneOptions(generator=generator, fusion=fusion) for generator in generators]
        for options in settings if name == "labels" else [None, *settings, SceneOptions()]:
            title = f"{options.generator}, {options.fusion}" if options else "alone"
            print(f"| {name} | {title} | {row(found, options)} |", flush=True)


if __name__ == "__main__":
    main()
