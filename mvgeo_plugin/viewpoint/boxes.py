"""Boxes that carry their alpha as a fifth column, so that it stays with them through every stock transform."""

import math
from collections.abc import Callable
from typing import Any

import torch
from mmdet.structures.bbox import HorizontalBoxes
from torch import Tensor

from ..geometry.angles import wrap
from ..kitti.objects import NO_ANGLE


def _on_the_box_alone(name: str) -> Callable[..., None]:
    def change(self: "AlphaBoxes", *arguments: Any, **options: Any) -> None:
        plain = self.plain()
        getattr(plain, name)(*arguments, **options)
        self.tensor = torch.cat([plain.tensor, self.tensor[..., 4:]], -1)

    return change


class AlphaBoxes(HorizontalBoxes):
    """A horizontal flip mirrors alpha. Other changes of the image leave it as it is."""

    box_dim = 5
    tensor: Tensor
    translate_, clip_, rescale_, resize_, rotate_, project_ = map(
        _on_the_box_alone, ("translate_", "clip_", "rescale_", "resize_", "rotate_", "project_")
    )

    def plain(self) -> HorizontalBoxes:
        return HorizontalBoxes(self.tensor[..., :4])

    def flip_(self, img_shape: tuple[int, int], direction: str = "horizontal") -> None:
        if direction != "horizontal":
            raise ValueError(f"A {direction} flip leaves no true alpha. Flip only horizontally.")
        super().flip_(img_shape, direction)
        alphas = self.tensor[..., 4]
        self.tensor[..., 4] = alphas.where(alphas == NO_ANGLE, wrap(math.pi - alphas))

    @property
    def centers(self) -> Tensor:
        return self.plain().centers

    @property
    def cxcywh(self) -> Tensor:
        return self.plain().cxcywh

    @staticmethod
    def overlaps(first: Any, second: Any, *arguments: Any, **options: Any) -> Tensor:
        plain = (HorizontalBoxes(boxes.tensor[..., :4]) for boxes in (first, second))
        return HorizontalBoxes.overlaps(*plain, *arguments, **options)
