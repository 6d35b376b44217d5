"""Checks before a lidar run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..engine.hooks import innermost_dataset
from .heads import HotspotHead
from .scans import check_scan


def _check_scans(dataset: Any) -> None:
    dataset = innermost_dataset(dataset)
    for part in getattr(dataset, "datasets", [dataset]):
        for index in range(len(part)):
            info = part.get_data_info(index)
            for scan in (info, *info.get("lidar_sweeps", ())):
                check_scan(Path(scan["lidar_points"]["lidar_path"]), info["num_pts_feats"])


def _check_classes(model: torch.nn.Module, classes: Sequence[str]) -> None:
    for name, part in model.named_modules():
        if name.endswith("bbox_head") and (count := np.sum(getattr(part, "num_classes", len(classes)))) != len(classes):
            raise ValueError(f"The head has {count} classes, but the dataset has {len(classes)}: {', '.join(classes)}")
        if name.endswith("bbox_head") and (own := getattr(part, "classes", tuple(classes))) != tuple(classes):
            raise ValueError(f"The head's classes are {', '.join(own)}, but the dataset's are {', '.join(classes)}")


class LidarCheckHook(Hook):
    """Names a missing or truncated scan before the run, where mmdet3d would fail on reaching it, without a name,
    and a head that does not suit the dataset or the metric.

    It also mends `ObjectSample` on NumPy 1.24 to 1.26, which lack the `np.long` that it uses.
    """

    def before_run(self, runner: Runner) -> None:
        vars(np).setdefault("long", np.int64)
        without_velocity = any(
            isinstance(part, HotspotHead) and not part.coder.velocity for part in runner.model.modules()
        )
        if without_velocity and "NuScenesMetric" in str(
            [runner.cfg.get(f"{loop}_evaluator") for loop in ("val", "test")]
        ):
            raise ValueError("NuScenesMetric needs velocities. Give HotspotHead coder=dict(velocity=True).")

    def before_train(self, runner: Runner) -> None:
        _check_classes(runner.model, runner.train_dataloader.dataset.metainfo["classes"])
        for loader in filter(None, (runner.train_dataloader, runner.val_loop and runner.val_dataloader)):
            _check_scans(loader.dataset)

    def before_test(self, runner: Runner) -> None:
        _check_classes(runner.model, runner.test_dataloader.dataset.metainfo["classes"])
        _check_scans(runner.test_dataloader.dataset)
