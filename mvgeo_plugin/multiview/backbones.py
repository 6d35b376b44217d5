"""Image backbones from timm, and a wrapper that freezes any backbone and remembers its features."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

import timm
import torch
from mmengine.model import BaseModule
from torch import Tensor

from ..registry import build_model


class TimmFeatures(BaseModule):
    """A timm model's feature maps.

    Args:
        name: timm's name of the model, such as 'resnet18.a1_in1k'.
        out_indices: The stages to return. Later ones are not trained.
        pretrained: Whether training starts from timm's weights. Testing never downloads them.
        options: Further arguments of `timm.create_model`, such as `output_stride=8`.
    """

    def __init__(
        self,
        name: str = "resnet18.a1_in1k",
        out_indices: Sequence[int] = (4,),
        pretrained: bool = True,
        options: dict[str, Any] | None = None,
        init_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.pretrained = pretrained
        self.arguments: dict[str, Any] = dict(
            options or {}, model_name=name, features_only=True, out_indices=tuple(out_indices)
        )
        self.model = timm.create_model(**self.arguments)
        if hasattr(self.model, "feature_hooks"):
            self._freeze_later_stages()

    def _freeze_later_stages(self) -> None:
        """The EfficientNet family keeps them, and distributed training stops at a weight without a gradient."""
        with torch.enable_grad():
            torch.stack([level.sum() for level in self.model.eval()(torch.zeros(1, 3, 64, 64))]).sum().backward()
        for weight in self.model.train().parameters():
            weight.requires_grad_(weight.grad is not None).grad = None

    def init_weights(self) -> None:
        if self.pretrained and not self.init_cfg and not self.is_init:
            self.model.load_state_dict(timm.create_model(**self.arguments, pretrained=True).state_dict())
        super().init_weights()

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        channels_last = getattr(self.model, "output_fmt", None) == "NHWC"
        return tuple(level.permute(0, 3, 1, 2) if channels_last else level for level in self.model(images))


class FrozenBackbone(BaseModule):
    """Keeps a backbone fixed, and computes each training image's features only once.

    Images are recognised by their content, so augmentation is safe; it only leaves less to reuse.

    Args:
        backbone: The config of any backbone.
        cache_mb: The most memory that the stored features may take, on the model's device.
    """

    def __init__(self, backbone: dict[str, Any], cache_mb: int = 2048) -> None:
        super().__init__()
        self.backbone = build_model(backbone).requires_grad_(False)
        self.backbone.eval()
        self.cache_mb = cache_mb
        self._cache: dict[tuple[Any, ...], tuple[Tensor, ...]] = {}
        self._cached_bytes = 0

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        return self

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._cache, self._cached_bytes = {}, 0
        super()._load_from_state_dict(*args, **kwargs)

    @torch.no_grad()
    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        if not self.training:
            return self._compute(images)
        keys = [
            (hashlib.sha1(image.data, usedforsecurity=False).digest(), image.shape, images.device)
            for image in images.float().contiguous().cpu().numpy()
        ]
        found = {key: self._cache[key] for key in keys if key in self._cache}
        if new := {key: index for index, key in enumerate(keys) if key not in found}:
            levels = self._compute(images[list(new.values())])
            for key, maps in zip(new, zip(*(level.split(1) for level in levels), strict=True), strict=True):
                found[key] = maps
                size = sum(level.nbytes for level in maps)
                if self._cached_bytes + size <= self.cache_mb * 2**20:
                    self._cache[key] = tuple(level.clone() for level in maps)
                    self._cached_bytes += size
        return tuple(torch.cat(maps) for maps in zip(*(found[key] for key in keys), strict=True))

    def _compute(self, images: Tensor) -> tuple[Tensor, ...]:
        features = self.backbone(images.contiguous(memory_format=torch.channels_last))
        return (features,) if isinstance(features, Tensor) else tuple(features)
