"""From a batch of packed frames to the backbone's input."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.model import BaseDataPreprocessor


class MultiViewDataPreprocessor(BaseDataPreprocessor):
    """Joins all samples' views to one normalised batch (views, 3, H, W), so that samples can differ in cameras.

    Args:
        mean: Of the channels after any swap, from 0 to 255. ImageNet's by default.
        std: Likewise.
        bgr_to_rgb: Whether the backbone wants red first.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(
        self,
        mean: Sequence[float] = (123.675, 116.28, 103.53),
        std: Sequence[float] = (58.395, 57.12, 57.375),
        bgr_to_rgb: bool = True,
        non_blocking: bool = False,
    ) -> None:
        super().__init__(non_blocking)
        self.bgr_to_rgb = bgr_to_rgb
        self.register_buffer("mean", torch.tensor(mean).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(3, 1, 1), persistent=False)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        data = self.cast_data(data)
        sizes = {tuple(views.shape[2:]) for views in data["inputs"]}
        if len(sizes) > 1:
            raise ValueError(f"A batch holds images of several sizes, {sorted(sizes)}. Give LoadViews a size.")
        images = torch.cat(list(data["inputs"])).contiguous()
        images = (images.flip(1) if self.bgr_to_rgb else images).float().sub_(self.mean).div_(self.std)
        return {"inputs": images, "data_samples": data["data_samples"]}
