"""Any mmdet detector, with a viewpoint for each box."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from mmdet.models import BaseDetector
from mmdet.registry import MODELS
from torch import Tensor

from ..registry import build_model


@cache
def _joined(base_type: str | None) -> type:
    base = MODELS.get(base_type) if isinstance(base_type, str) else None
    if not (isinstance(base, type) and issubclass(base, BaseDetector)):
        raise ValueError(f"base_type must name one of mmdet's detectors, such as 'RetinaNet'; got {base_type!r}")
    return type(f"Viewpoint{base.__name__}", (ViewpointDetector, base), {})


class ViewpointDetector(BaseDetector):
    """Becomes a subclass of the stock detector, so its config keys, its weights' names and its boxes stay as they are.

    Args:
        base_type: The stock detector's `type`.
        viewpoint_head: A `SceneViewpointHead`.
        freeze_detector: Whether only that head learns.
        class_map: For a frozen detector of other classes: each of the head's classes, with the detector's labels for
            it, such as dict(Car=[2], Pedestrian=[0]) for COCO. Other detections are dropped.
        stock: The stock detector's own keys.
    """

    label_table: Tensor | None

    def __new__(cls, base_type: str | None = None, *arguments: Any, **options: Any) -> Any:
        return super().__new__(_joined(base_type) if cls is ViewpointDetector else cls)

    def __init__(
        self,
        base_type: str,
        viewpoint_head: dict[str, Any],
        freeze_detector: bool = False,
        class_map: dict[str, Sequence[int] | int] | None = None,
        **stock: Any,
    ) -> None:
        super().__init__(**stock)
        self.frozen = freeze_detector
        self._features: list[Sequence[Tensor]] | None = None
        if freeze_detector:
            self.requires_grad_(False)
        self.viewpoint_head = build_model(viewpoint_head)
        self.register_buffer("label_table", self._label_table(class_map) if class_map else None, persistent=False)
        counts = [
            part.num_classes
            for name, part in self.named_modules()
            if "bbox_head" in name and hasattr(part, "num_classes")
        ]
        if counts and self.label_table is None and counts[0] != len(self.viewpoint_head.classes):
            raise ValueError(
                f"The detector has {counts[0]} classes, and the viewpoint head {self.viewpoint_head.classes}. "
                "Set its num_classes, or freeze it and give a class_map."
            )
        if counts and class_map and self.label_table is not None and len(self.label_table) > counts[0] + 1:
            raise ValueError(f"The detector has {counts[0]} classes, too few for the class_map {class_map}")

    def _label_table(self, class_map: dict[str, Any]) -> Tensor:
        """The head's class for each of the detector's labels, or -1. The last entry stands for all further ones."""
        classes = self.viewpoint_head.classes
        if not self.frozen or not set(class_map) <= set(classes):
            raise ValueError(f"A class_map needs freeze_detector=True, and its keys are of {classes}; got {class_map}")
        sources = {classes.index(name): torch.tensor(labels) for name, labels in class_map.items()}
        table = torch.full([2 + max(int(labels.max()) for labels in sources.values())], -1)
        for label, labels in sources.items():
            table[labels] = label
        return table

    def train(self, mode: bool = True) -> "ViewpointDetector":
        super().train(mode and not self.frozen)
        self.training = mode
        self.viewpoint_head.train(mode)
        return self

    def extract_feat(self, inputs: Tensor, *arguments: Any, **options: Any) -> Any:
        levels = super().extract_feat(inputs, *arguments, **options)
        if self._features is not None:
            self._features.append(levels)
        return levels

    def _with_features(self, stock_method: Any, *arguments: Any, **options: Any) -> tuple[Any, Sequence[Tensor]]:
        self._features = []
        try:
            return stock_method(*arguments, **options), self._features[0]
        finally:
            self._features = None

    def loss(self, batch_inputs: Tensor, batch_data_samples: Sequence[Any]) -> dict[str, Any]:
        losses: dict[str, Any] = {}
        if self.frozen:
            levels = self.extract_feat(batch_inputs) if self.viewpoint_head.appearance else ()
        else:
            losses, levels = self._with_features(super().loss, batch_inputs, batch_data_samples)
        return losses | self.viewpoint_head.loss(levels, batch_data_samples, batch_inputs.shape[2:])

    def predict(
        self, batch_inputs: Tensor, batch_data_samples: Sequence[Any], rescale: bool = True, scene: bool = True
    ) -> Any:
        """Adds `local_alphas` to the predicted instances and, with `scene`, the fields of `Estimates`."""
        samples, levels = self._with_features(super().predict, batch_inputs, batch_data_samples, rescale=rescale)
        if (table := self.label_table) is not None:
            for sample in samples:
                found = sample.pred_instances
                found.labels = table[found.labels.clamp(max=len(table) - 1)]
                sample.pred_instances = found[found.labels >= 0]
        self.viewpoint_head.add_local_alphas(levels, samples, batch_inputs.shape[2:], rescale)
        for sample in samples if scene else ():
            self.viewpoint_head.add_estimates(sample, rescale)
        return samples
