"""Appearance features of boxes, from any model that a config can build."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.model import ImgDataPreprocessor
from mmengine.structures import BaseDataElement
from torch import Tensor

from ..engine.checkpoints import load_all_weights
from ..engine.trained import as_size, load_trained
from ..geometry import Camera
from ..registry import build_model
from .crops import upright_crops

_IMAGENET = dict(mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375), bgr_to_rgb=True)
_BATCH = 32


class CropEmbedder:
    """Turns boxes upright, and embeds them with a fixed model, which stays out of the matcher's checkpoints.

    Args:
        config: The file, or shipped name, of a trained re-ID model. Its normalisation and input size are used.
        model: The config of any module that takes ImageNet-normalised images and gives vectors or feature maps.
        checkpoint: The weights. Without one, `model` loads those that its own config names.
        size: The crops' (width, height). By default the config's, or 128 x 256.
    """

    def __init__(
        self,
        config: str | None = None,
        model: dict[str, Any] | None = None,
        checkpoint: str | None = None,
        size: Sequence[int] | int | None = None,
    ) -> None:
        trained_size = None
        if config and checkpoint and not model:
            self.model, trained_size = load_trained(config, checkpoint)
        elif model and not config:
            self.model = build_model(model)
            if checkpoint:
                load_all_weights(self.model, checkpoint)
            elif getattr(self.model, "pretrained", None) or "Pretrained" in str(model.get("init_cfg")):
                self.model._dump_init_info = lambda: None  # Or MMEngine logs three lines for each weight.
                self.model.init_weights()
            elif next(self.model.parameters(), None) is not None:
                raise ValueError(
                    "The appearance model has no weights. Give it a `checkpoint`, or a Pretrained init_cfg."
                )
        else:
            raise ValueError("`appearance` needs either `config` and `checkpoint`, or `model`.")
        self.size = as_size(size or trained_size or (128, 256))
        self.normalise = getattr(self.model, "data_preprocessor", None) or ImgDataPreprocessor(**_IMAGENET)
        self.model.eval()
        self.device = torch.device("cpu")

    def move_to(self, device: torch.device) -> None:
        if device != self.device:
            self.device, self.model, self.normalise = device, self.model.to(device), self.normalise.to(device)

    @torch.no_grad()
    def _embed(self, crops: np.ndarray) -> Tensor:
        # mmdet's preprocessor insists on samples.
        data = {"inputs": torch.from_numpy(crops).permute(0, 3, 1, 2), "data_samples": [BaseDataElement()] * len(crops)}
        images = self.normalise(data)["inputs"].contiguous(memory_format=torch.channels_last)
        # A classifier's own output would be its logits.
        pre_logits = getattr(getattr(self.model, "head", None), "pre_logits", None)
        features = pre_logits(self.model.extract_feat(images)) if callable(pre_logits) else self.model(images)
        last = features if isinstance(features, Tensor) else features[-1]
        return last.flatten(2).mean(2) if last.ndim > 2 else last

    def __call__(
        self, cameras: Sequence[Camera], images: Sequence[np.ndarray | None], boxes: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """Each camera's features (N, D), from its image in blue, green and red, and its rotated boxes (N, 5)."""
        crops = [np.empty((0, self.size[1], self.size[0], 3), np.uint8)]
        for camera, image, own in zip(cameras, images, boxes, strict=True):
            if len(own):
                if image is None:
                    raise ValueError(
                        f"Appearance needs an image from camera {camera.name}. Only `mvgeo infer` reads videos."
                    )
                crops.append(upright_crops(image, camera, np.asarray(own, np.float64), self.size))
        joined = np.concatenate(crops)
        parts = [self._embed(joined[start : start + _BATCH]) for start in range(0, len(joined), _BATCH)]
        features = torch.cat(parts).float().cpu().numpy() if parts else np.empty((0, 2))
        return np.split(features, np.cumsum([len(own) for own in boxes])[:-1])
