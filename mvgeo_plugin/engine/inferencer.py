"""MMEngine's inferencer, made to load weights safely."""

import os
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.infer import BaseInferencer

from ..files import PathLike
from ..paths import find_config
from ..registry import build_model
from .checkpoints import explaining_refusal, require_all_weights


class SafeInferencer(BaseInferencer):
    """Needs a config beside the weights. The one inside a checkpoint is Python text, and is never run.

    Args:
        model: A config, its path, or the name of a shipped one.
        weights: A checkpoint file.
        device: By default a GPU, if there is one.
        scope: The toolbox in which names are looked up.
        show_progress: Whether to show a progress bar on a terminal.
    """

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
        super().__init__(config, weights, device, scope, show_progress)

    def _init_model(self, cfg: Config, weights: Any, device: str = "cpu") -> torch.nn.Module:
        model = build_model(cfg.model)
        if weights is not None:
            with explaining_refusal(str(weights)):
                checkpoint = torch.load(Path(weights), map_location="cpu", weights_only=True)
            require_all_weights(model, checkpoint, str(weights))
            self._load_weights_to_model(model, checkpoint, cfg)
        elif next(model.parameters(), None) is not None:
            raise ValueError("This model has weights: name its checkpoint.")
        return model.to(device).eval()
