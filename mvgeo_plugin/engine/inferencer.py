"""MMEngine's inferencer, made to load weights safely."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.infer import BaseInferencer
from mmengine.registry import init_default_scope
from tqdm import tqdm

from ..files import PathLike
from ..paths import find_config
from ..registry import build_model
from ..startup import importing
from .checkpoints import load_all_weights, needs_checkpoint
from .visualizer import sample_name

Item = TypeVar("Item")
_MOST_PICTURES = 500


def require_distinct_names(files: Iterable[Path]) -> None:
    ((name, count),) = Counter(file.stem for file in files).most_common(1)
    if count > 1:
        raise ValueError(f"{count} files are named {name}, so their results would overwrite each other")


def pipeline_for_loaded_images(config: Config) -> Compose:
    return Compose([step for step in config.test_dataloader.dataset.pipeline if step["type"] != "LoadImageFromFile"])


class SafeInferencer(BaseInferencer):
    """Needs a config beside the weights. The one inside a checkpoint is Python text, and is never run.

    Args:
        model: A config, its path, or the name of a shipped one.
        weights: A checkpoint file.
        device: By default a GPU, if there is one.
        scope: The toolbox in which names are looked up.
        show_progress: Whether to show a progress bar on a terminal.
    """

    @importing()
    def __init__(
        self,
        model: Config | PathLike,
        weights: PathLike | None = None,
        device: str | None = None,
        scope: str | None = None,
        show_progress: bool = True,
    ) -> None:
        config = Config.fromfile(find_config(model)) if isinstance(model, str | os.PathLike) else model
        if not config or "model" not in config:
            raise ValueError("An inferencer needs a config that has a `model`.")
        scope = scope or config.get("default_scope", "mmengine")
        init_default_scope(scope)
        self.dataset_meta: dict[str, Any] = {}
        super().__init__(config, weights, device, scope, show_progress)
        if self.visualizer:
            self.visualizer.dataset_meta = self.dataset_meta

    def progress(self, items: Iterable[Item], length: int, picture_interval: int | None) -> Iterator[tuple[Item, bool]]:
        """Each item under a progress bar, and whether to draw it."""
        interval = math.ceil(length / _MOST_PICTURES) if picture_interval is None else picture_interval
        for index, item in enumerate(tqdm(items, total=length, disable=None if self.show_progress else True)):
            yield item, interval > 0 and index % interval == 0

    def _init_collate(self, cfg: Config) -> Any:
        """MMEngine's own fails on a loader that names its `collate_fn`. Preprocessors stack what this leaves."""
        return pseudo_collate

    def _init_visualizer(self, cfg: Config) -> Any:
        """Without backends, which need a run's folder."""
        plain = {"visualizer": {**cfg.visualizer, "vis_backends": None}} if cfg.get("visualizer") else {}
        return super()._init_visualizer(Config(plain))

    def visualize(self, inputs: Any, sample: Any, out_dir: PathLike) -> None:
        name = sample_name(sample)
        self.visualizer.add_datasample(name, inputs, sample, out_file=Path(out_dir, "pictures", f"{name}.jpg"))

    def _init_model(self, cfg: Config, weights: Any, device: str = "cpu") -> torch.nn.Module:
        model = build_model(cfg.model)
        if weights is not None:
            self.dataset_meta = load_all_weights(model, weights).get("meta", {}).get("dataset_meta", {})
        elif needs_checkpoint(model):
            raise ValueError("This model has weights: name its checkpoint.")
        return model.to(device).eval()
