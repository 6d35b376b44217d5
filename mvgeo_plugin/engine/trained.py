"""A trained model as a part of another."""

from typing import Any

from mmengine.config import Config
from mmengine.registry import DefaultScope

from ..paths import find_config
from ..registry import build_model
from .checkpoints import load_all_weights
from .hooks import innermost_dataset


def as_size(size: Any) -> tuple[int, int]:
    """A (width, height), from that or from a square's side."""
    width, height = (size, size) if isinstance(size, int) else size
    return width, height


def load_trained(config: str, checkpoint: str) -> tuple[Any, tuple[int, int] | None]:
    """The model of a config file or shipped name, and the (width, height) of its test images."""
    trained = Config.fromfile(find_config(config))
    with DefaultScope.overwrite_default_scope(trained.get("default_scope", "mmpretrain")):
        model = build_model(trained.model)
    load_all_weights(model, checkpoint)
    steps = innermost_dataset(trained.get("test_dataloader") or {}).get("pipeline", ())
    sizes = [size for step in steps if (size := step.get("crop_size") or step.get("scale"))]
    return model, as_size(sizes[-1]) if sizes else None
