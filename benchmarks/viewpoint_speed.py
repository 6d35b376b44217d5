"""The scene step's share of a detector's time; and fitting and refining, beside the same on scikit-learn's KDE."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from measure import describe_machine, median_seconds, traced_megabytes
from mmdet.models import RetinaNet
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import DATASETS, MODELS, init_default_scope
from scipy.special import softmax
from sklearn.neighbors import KernelDensity

from mvgeo_plugin import config_path
from mvgeo_plugin.kitti import read_objects
from mvgeo_plugin.kitti.folder import split_frames
from mvgeo_plugin.viewpoint import cues, fusion
from mvgeo_plugin.viewpoint.options import SceneOptions
from mvgeo_plugin.viewpoint.scene import cross_fitted
from mvgeo_plugin.viewpoint.sightings import FrameSet, Sightings

CARS = ["Car"]


class ScikitSums:
    """`KernelSums` for queries from other drives than the samples."""

    def __init__(self, points: np.ndarray, groups: np.ndarray, count: int, drives: np.ndarray) -> None:
        self.sizes = np.bincount(groups, minlength=count)
        self.models = {group: KernelDensity().fit(points[groups == group]) for group in np.flatnonzero(self.sizes)}

    def __call__(self, queries: np.ndarray, drives: np.ndarray) -> np.ndarray:
        logs = np.full((len(queries), len(self.sizes)), -np.inf)
        for group, model in self.models.items():
            logs[:, group] = model.score_samples(queries) + np.log(self.sizes[group])
        return softmax(logs, 1)


def beside_scikit(truth: Sightings, found: Sightings, options: SceneOptions, peer: bool = True) -> None:
    results: list[Any] = []
    seconds, cells, run = [], [], partial(cross_fitted, truth, found, options)
    for kind in [cues.KernelSums, ScikitSums][: 1 + peer]:
        with patch.object(cues, "KernelSums", kind), patch.object(fusion, "KernelSums", kind):
            cross_fitted(truth[:500], found[:500], options)
            start = time.perf_counter()
            results.append(run())
            seconds.append(time.perf_counter() - start)
            cells.append(f"{seconds[-1]:.2f} s, {traced_megabytes(run):.0f} MB")
    agree = (results[0].viewpoints == results[-1].viewpoints).mean()
    rival = f"{cells[-1]} | {seconds[-1] / seconds[0]:.1f}x | {agree:.2%}" if peer else "| |"
    print(f"| {options.generator}, {options.fusion} | {len(found):,} | {cells[0]} | {rival} |", flush=True)


@torch.no_grad()
def share_of_prediction(root: Path, truth: Sightings, found: Sightings) -> None:
    init_default_scope("mmdet")
    config = Config.fromfile(config_path("viewpoint/retinanet_r18_kitti.py"))
    model: Any = MODELS.build(config.model).eval()
    # The worst case: a hundred detections, all of the class with the most samples.
    model.bbox_head.retina_cls.bias.view(9, 3)[0, 0] = 2
    dataset = DATASETS.build(dict(config.test_dataloader.dataset, data_root=root, split="val_with_images"))
    inputs, samples = map(model.data_preprocessor(pseudo_collate([dataset[0]])).get, ("inputs", "data_samples"))
    head, stock = model.viewpoint_head, partial(RetinaNet.predict, model, inputs, samples)
    (sample,) = model.predict(inputs, samples, scene=False)
    for options in (SceneOptions(), SceneOptions(generator="ground_plane", fusion="published")):
        head.options = options
        head.fit(truth, found)
        runs: dict[str, Callable[[], object]] = {
            "scene": partial(head.add_estimates, sample.clone(), True),
            "stock": stock,
        }
        seconds = median_seconds(runs, 3)
        model.predict(inputs, samples, scene=False)
        print(
            f"{options.generator}, {options.fusion}: {1000 * seconds['scene']:.1f} ms for {len(sample.pred_instances)} "
            f"boxes, {seconds['scene'] / seconds['stock']:.2%} of RetinaNet-R18's {1000 * seconds['stock']:.0f} ms"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kitti", type=Path)
    parser.add_argument("results", type=Path, help="a folder of results on val")
    args = parser.parse_args()
    names = split_frames(args.kitti, "val")
    objects = read_objects([args.results / f"{name}.txt" for name in names], scored=True)
    truth = FrameSet(args.kitti, split_frames(args.kitti, "train")).sightings(CARS)
    truth, found = truth[truth.labels == 0], FrameSet(args.kitti, names).sightings(CARS, objects)
    print(describe_machine())
    share_of_prediction(args.kitti, truth, found)
    print("| generator, fusion | detections | ours | scikit-learn | faster by | equal bins |")
    beside_scikit(truth, found[::10], SceneOptions())
    beside_scikit(truth, found, SceneOptions())
    beside_scikit(truth, found, SceneOptions(generator="history_2d", fusion="published"))
    beside_scikit(truth, found[np.tile(np.arange(len(found)), 10)], SceneOptions(), peer=False)


if __name__ == "__main__":
    main()
