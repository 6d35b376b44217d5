"""The multi-view detector: image features, carried to the ground, fused, and read as a map of people."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from ..geometry import GroundGrid
from ..registry import build_model
from .structures import GroundViews, MultiViewSample

Config = dict[str, Any]


def _optional(config: Config | None) -> Any:
    return nn.Identity() if config is None else build_model(config)


class MultiViewDetector(BaseModel):
    """Finds people on the ground from synchronised, calibrated views, in the manner of MVDet.

    The cameras and the area come with each sample, so the weights are tied to no rig unless the fusion is.

    Args:
        backbone: From timm (`TimmFeatures`), mmdet (`mmdet.ResNet`), mmpretrain, or any registered module.
        head: Predicts the ground map. None leaves out all that lies on the ground, for 2D pretraining.
        neck: Follows the backbone, on each view.
        feature_level: Which map goes to the ground, if the last of these two gives several.
        view_head: Adds a loss on each view's features.
        projector: Carries the features to the ground. By default at height 0.
        fusion: Joins the cameras. By default their mean.
        ground_neck: Follows the fusion.
        cell_size: Of the ground map, in metres.
    """

    def __init__(
        self,
        backbone: Config,
        head: Config | None,
        neck: Config | None = None,
        feature_level: int = -1,
        view_head: Config | None = None,
        projector: Config | None = None,
        fusion: Config | None = None,
        ground_neck: Config | None = None,
        cell_size: float = 0.1,
        data_preprocessor: Config | None = None,
        init_cfg: Config | None = None,
    ) -> None:
        super().__init__(data_preprocessor or {"type": "MultiViewDataPreprocessor"}, init_cfg)
        self.backbone = build_model(backbone)
        self.neck = _optional(neck)
        self.feature_level = feature_level
        self.view_head = build_model(view_head) if view_head else None
        self.head: Any = None
        if head:
            self.projector = build_model(projector or {"type": "GroundProjector"})
            self.fusion = build_model(fusion or {"type": "PooledFusion"})
            self.ground_neck = _optional(ground_neck)
            self.head = build_model(head)
        elif not view_head:
            raise ValueError("A MultiViewDetector needs a head, or a view_head for 2D pretraining.")
        self.cell_size = cell_size

    def forward(self, inputs: Tensor, data_samples: Sequence[MultiViewSample], mode: str = "tensor") -> Any:
        """Takes all samples' views (views, 3, H, W). Gives the losses, the samples with predictions, or raw maps."""
        features = self.extract_features(inputs).split([len(sample.rig) for sample in data_samples])
        pairs = zip(features, data_samples, strict=True)
        if mode == "loss":
            losses = [self._losses(*pair) for pair in pairs]
            return {name: torch.stack([each[name] for each in losses]).mean() for name in losses[0]}
        if self.head is None:
            raise ValueError("This model is for 2D pretraining, and has no head to find people on the ground.")
        if mode == "predict":
            return list(self._predictions(pairs))
        if mode == "tensor":
            return [self.head(self._to_ground(*pair)[0]) for pair in pairs]
        raise ValueError(f"mode must be 'loss', 'predict' or 'tensor', got {mode!r}")

    def extract_features(self, images: Tensor) -> Tensor:
        features = self.neck(self.backbone(images))
        return features if isinstance(features, Tensor) else features[self.feature_level]

    def _to_ground(self, features: Tensor, sample: MultiViewSample) -> tuple[Tensor, GroundViews]:
        views = self.projector(features, sample, GroundGrid(sample.area, self.cell_size))
        return self.ground_neck(self.fusion(views)), views

    def _losses(self, features: Tensor, sample: MultiViewSample) -> dict[str, Tensor]:
        losses = self.view_head.loss(features, sample) if self.view_head else {}
        return losses | (self.head.loss(*self._to_ground(features, sample), sample) if self.head else {})

    def _predictions(self, pairs: Iterator[tuple[Tensor, MultiViewSample]]) -> Iterator[MultiViewSample]:
        for features, sample in pairs:
            ground, views = self._to_ground(features, sample)
            sample.set_data(self.head.predict(ground, views.grid))
            yield sample
