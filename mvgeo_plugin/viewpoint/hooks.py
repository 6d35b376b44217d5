"""Fitting the scene models inside a training run."""

import copy
from pathlib import Path
from typing import Any

import torch
from mmengine.dataset import pseudo_collate
from mmengine.dist import all_gather_object, get_dist_info
from mmengine.hooks import EMAHook, Hook
from mmengine.model import BaseTTAModel
from mmengine.registry import DATASETS
from mmengine.runner import Runner
from tqdm import tqdm

from ..engine.distributed import unwrapped
from ..engine.hooks import innermost_dataset
from ..kitti import Objects
from ..kitti.drives import has_drives
from ..kitti.folder import split_frames
from .datasets import KittiViewpointDataset
from .sightings import FrameSet, Sightings, detections_of

_LOSE_ALPHAS = ("RandomErasing", "Albu", "CopyPaste", "InstaBoost", "PackDetInputs")


def _check_classes(head: Any, dataset: Any) -> None:
    if tuple(classes := dataset.metainfo["classes"]) != head.classes:
        raise ValueError(f"The head's classes are {head.classes}, but the dataset's are {classes}")


class SceneFitHook(Hook):
    """Gives the head the training labels, and before each validation and the run's end, detections on held-out drives.

    Args:
        split: The frames whose labels are learnt; they need no images. By default, the training dataset's.
    """

    # After the average has been updated, and before a checkpoint is written.
    priority = "LOW"

    def __init__(self, split: str | None = None) -> None:
        self.split = split
        self.held_out: Any = None

    @staticmethod
    def _detectors(runner: Runner) -> list[Any]:
        """The one that is trained, and then any average of it, which is the one that is validated and saved."""
        averages = [hook.ema_model.module for hook in runner.hooks if isinstance(hook, EMAHook)]
        return [unwrapped(runner.model), *averages]

    def _check(self, runner: Runner, dataset: Any, head: Any) -> None:
        for name in _LOSE_ALPHAS:
            if f"'{name}'" in str([runner.cfg.get("train_dataloader"), runner.cfg.get("custom_hooks")]):
                raise ValueError(f"{name} cannot keep an alpha with its box. See docs/viewpoint.md.")
        if not isinstance(dataset, KittiViewpointDataset):
            raise ValueError("SceneFitHook needs KittiViewpointDataset as the training dataset.")
        _check_classes(head, dataset)
        if head.options.needs_detections and not dataset.holdout:
            raise ValueError(
                "This fusion or generator learns from held-out frames. Give the training dataset holdout=0.2."
            )
        if self._detectors(runner)[0].frozen and not (runner.cfg.get("load_from") or runner.cfg.model.get("init_cfg")):
            runner.logger.warning("The detector is frozen with random weights. Name its checkpoint in `load_from`.")
        if not has_drives(dataset.root):
            runner.logger.warning(f"{dataset.root} has no mapping/, so each frame counts as a drive of its own.")

    def before_test(self, runner: Runner) -> None:
        if any(isinstance(part, BaseTTAModel) for part in runner.model.modules()):
            raise ValueError("--tta merges boxes and drops their viewpoints. Test without it.")
        _check_classes(self._detectors(runner)[0].viewpoint_head, runner.test_dataloader.dataset)

    def before_train(self, runner: Runner) -> None:
        dataset, head = innermost_dataset(runner.train_dataloader), self._detectors(runner)[0].viewpoint_head
        self._check(runner, dataset, head)
        truth = FrameSet(dataset.root, split_frames(dataset.root, self.split or dataset.split)).sightings(head.classes)
        self.truth, self.held_out = truth[truth.labels >= 0], None
        if dataset.holdout:
            testing = runner.cfg.get("test_dataloader") or runner.cfg.get("val_dataloader")
            if not testing:
                raise ValueError("A holdout needs the pipeline of a test_dataloader or a val_dataloader.")
            config, tested = innermost_dataset(runner.cfg.train_dataloader), innermost_dataset(testing)
            self.held_out = DATASETS.build(
                {
                    **copy.deepcopy(config),
                    "held_out": True,
                    "test_mode": True,
                    "pipeline": tested.pipeline,
                    "indices": None,
                }
            )
        # A resumed run keeps its detections until there are new ones.
        self._fit(runner, head.samples[1] if runner._resume and head.samples else self.truth[:0])

    def _fit(self, runner: Runner, detections: Sightings) -> None:
        for detector in self._detectors(runner):
            detector.viewpoint_head.fit(self.truth, detections)

    def _refit_if_due(self, runner: Runner, done: int, total: int) -> None:
        loop = runner.train_loop
        if self.held_out is None or not (
            done == total or (runner.val_loop and done >= loop.val_begin and done % loop.val_interval == 0)
        ):
            return
        detector, (rank, ranks) = self._detectors(runner)[-1], get_dist_info()
        head, was_training, found = detector.viewpoint_head, detector.training, {}
        detector.eval()
        with torch.no_grad():
            for index in tqdm(range(rank, len(self.held_out), ranks), "Held-out frames", disable=rank > 0, delay=5):
                batch = detector.data_preprocessor(pseudo_collate([self.held_out[index]]))
                (sample,) = detector.predict(batch["inputs"], batch["data_samples"], scene=False)
                found[Path(sample.img_path).stem] = detections_of(sample.pred_instances, head.classes, "local_alphas")
        detector.train(was_training)
        found = dict(
            sorted((item for share in all_gather_object(found) for item in share.items()), key=lambda item: item[0])
        )
        self._fit(
            runner,
            FrameSet(self.held_out.root, list(found)).sightings(head.classes, Objects.join(list(found.values()))),
        )
        for label, name in enumerate(head.classes):
            runner.logger.info(f"{name}: by {len(found)} held-out frames, {head.scene.describe(label)}")

    def after_train_epoch(self, runner: Runner) -> None:
        if hasattr(runner.train_loop, "run_epoch"):
            self._refit_if_due(runner, runner.epoch + 1, runner.max_epochs)

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        if not hasattr(runner.train_loop, "run_epoch"):
            self._refit_if_due(runner, runner.iter + 1, runner.max_iters)
