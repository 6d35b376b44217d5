"""A trained model as the `reid` of mmdet's DeepSORT and StrongSORT.

They hand it crops of the detector's input, and never run its preprocessor. So this listens as PyTorch attaches each
part to a tracker, learns the detector's normalisation from the preprocessor that comes first, and undoes it.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.module import register_module_module_registration_hook

from ..engine.trained import load_trained


class TrackerReID(nn.Module):
    """Gives unit embeddings, so the tracker's `match_score_thr` lies between 0 and 2.

    Args:
        config: The file that the model was trained with, or the name of a shipped one.
        checkpoint: Its weights.
    """

    mean: Tensor
    std: Tensor
    swapped: bool | None = None

    def __init__(self, config: str, checkpoint: str) -> None:
        super().__init__()
        self.model, size = load_trained(config, checkpoint)
        self.size = size and size[::-1]

    @property
    def head(self) -> Any:
        return self.model.head

    def _load_from_state_dict(self, *arguments: Any, **options: Any) -> None:
        """mmdet's tools load their `--reid` checkpoint, which is the model's own, straight into this module."""
        weights, prefix = arguments[:2]
        for name in self.model.state_dict():
            if prefix + name in weights:
                weights[f"{prefix}model.{name}"] = weights.pop(prefix + name)
        super()._load_from_state_dict(*arguments, **options)

    def undo(self, preprocessor: Any) -> None:
        self.swapped = bool(getattr(preprocessor, "_channel_conversion", False))
        for name, neutral in (("mean", 0.0), ("std", 1.0)):
            self.register_buffer(name, getattr(preprocessor, name, torch.tensor(neutral)).clone(), persistent=False)

    def forward(self, crops: Tensor, mode: str = "tensor") -> Tensor:
        if self.swapped is None:
            raise ValueError("TrackerReID must be the `reid` of a model that has a data_preprocessor.")
        # As images are loaded: blue, green and red from 0 to 255.
        pixels = crops * self.std + self.mean
        pixels = pixels.flip(1) if self.swapped else pixels
        if self.size and pixels.shape[2:] != self.size:
            pixels = functional.interpolate(pixels, self.size, mode="bilinear")
        return self.model(self.model.data_preprocessor({"inputs": pixels})["inputs"], mode="tensor")


def _on_attaching(owner: nn.Module, name: str, part: nn.Module | None) -> None:
    if isinstance(part, TrackerReID) and "data_preprocessor" in owner._modules:
        part.undo(owner.data_preprocessor)
        owner.register_forward_pre_hook(_refuse_renormalising)


def _refuse_renormalising(owner: Any, inputs: Any) -> None:
    if (getattr(owner.tracker, "reid", None) or {}).get("img_norm_cfg"):
        raise ValueError("TrackerReID normalises its crops itself. Set tracker.reid.img_norm_cfg=None.")


register_module_module_registration_hook(_on_attaching)
