"""Heads that predict the ground map, each with its loss and its way of scoring a peak."""

import math
from abc import abstractmethod
from typing import Any

import torch
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d

from ..geometry import GroundGrid
from ..geometry.arrays import as_float_tensor
from ..registry import build_model
from .decoding import local_maxima, mass_around, suppress
from .heatmaps import FOCAL_BIAS, focal_loss, gaussian_map, offset_loss, peak_map, values_at
from .structures import GroundViews, MultiViewSample

# Lower peaks are no candidates, whatever the threshold.
_LEAST_SCORE = 0.01


class GroundHead(BaseModule):
    """What the ground heads share: a last convolution, optional offsets, and decoding.

    Args:
        in_channels: Of the ground features.
        score_threshold: A person scores above this. The default is the head's own.
        peak_radius: In metres. A position is the centre of the map's mass this close to a peak.
        nms_radius: In metres. Of two positions this close, the better one stays.
        offsets: Whether a learnt offset from the peak's cell gives the position instead, as in MVDeTr.
        kernel_size: Of the last convolution.
        dilation: Likewise.
    """

    kind: str
    default_threshold: float

    def __init__(
        self,
        in_channels: int,
        score_threshold: float | None = None,
        peak_radius: float = 0.3,
        nms_radius: float = 0.5,
        offsets: bool = False,
        kernel_size: int = 1,
        dilation: int = 1,
    ) -> None:
        super().__init__()
        self.score_threshold = self.default_threshold if score_threshold is None else score_threshold
        if not (self.score_threshold >= _LEAST_SCORE and min(peak_radius, nms_radius) >= 0):
            raise ValueError(
                f"score_threshold must be at least {_LEAST_SCORE} and the radii at least 0, got "
                f"{score_threshold=}, {peak_radius=}, {nms_radius=}"
            )
        self.peak_radius = peak_radius
        self.nms_radius = nms_radius
        self.to_map = nn.Conv2d(in_channels, 1, kernel_size, padding=dilation * (kernel_size // 2), dilation=dilation)
        self.to_offsets = nn.Conv2d(in_channels, 2, 1) if offsets else None
        # The heads' weights have one shape but not one meaning. This tells their checkpoints apart.
        self.register_buffer(f"trained_as_{self.kind}", torch.zeros(()))
        nn.init.normal_(self.to_map.weight, std=0.01)
        nn.init.zeros_(self.to_map.get_parameter("bias"))

    @abstractmethod
    def activate(self, raw: Tensor) -> Tensor:
        """The last convolution's output as a non-negative map."""

    @abstractmethod
    def map_loss(self, raw: Tensor, people: Tensor, views: GroundViews, sample: MultiViewSample) -> Tensor:
        """The loss of the output (rows, columns) for people (M, 2), in cells."""

    def score(self, peaks: Tensor, masses: Tensor) -> Tensor:
        return peaks

    def forward(self, features: Tensor) -> Tensor:
        """Ground features (1, C, rows, columns) to the raw map (rows, columns), in at least single precision."""
        if features.shape[1] != self.to_map.in_channels:
            raise ValueError(f"The head has in_channels={self.to_map.in_channels}, but is given {features.shape[1]}")
        return as_float_tensor(self.to_map(features)[0, 0])

    def loss(self, features: Tensor, views: GroundViews, sample: MultiViewSample) -> dict[str, Tensor]:
        raw = self(features)
        people = views.grid.to_cells(sample.gt_instances.positions).to(raw)
        losses = {"loss_ground": self.map_loss(raw, people, views, sample)}
        if self.to_offsets is not None:
            losses["loss_offset"] = offset_loss(self.to_offsets(features)[0], people)
        return losses

    def predict(self, features: Tensor, grid: GroundGrid) -> dict[str, Any]:
        """The fields of `MultiViewSample` that hold a prediction."""
        ground_map = self.activate(self(features)).detach()
        if not ground_map.isfinite().all():
            raise ValueError("The predicted ground map is not finite: the weights or the images hold NaN.")
        cells = local_maxima(ground_map, floor=0)
        masses, places = mass_around(ground_map, cells, self.peak_radius / grid.cell_size)
        if self.to_offsets is not None:
            places = cells + values_at(self.to_offsets(features)[0].detach().to(places), cells.to(places))
        scores = self.score(ground_map[cells[:, 1], cells[:, 0]], masses)
        places, scores = places[scores > _LEAST_SCORE], scores[scores > _LEAST_SCORE]
        kept = suppress(places, scores, self.nms_radius / grid.cell_size)
        candidates = InstanceData(positions=grid.to_metres(places[kept].double()), scores=scores[kept])
        found = candidates[candidates.scores > self.score_threshold]
        return {"pred_instances": found, "candidates": candidates, "pred_map": ground_map, "grid": grid}


class GroundMSEHead(GroundHead):
    """MVDet's head: the mean squared error against Gaussians of peak 1. A peak scores its height.

    Args:
        sigma: Of the Gaussians, in metres.
    """

    kind = "mse"
    default_threshold = 0.4

    def __init__(self, in_channels: int, sigma: float = 0.224, **common: Any) -> None:
        super().__init__(in_channels, **common)
        self.sigma = sigma

    def activate(self, raw: Tensor) -> Tensor:
        return raw.clamp(min=0)

    def map_loss(self, raw: Tensor, people: Tensor, views: GroundViews, sample: MultiViewSample) -> Tensor:
        return (raw - gaussian_map(people, raw.shape, self.sigma / views.grid.cell_size, "sum")).square().mean()


class GroundFocalHead(GroundHead):
    """MVDeTr's head: CenterNet's focal loss. A peak scores its probability.

    Args:
        sigma: Of the Gaussians that soften the loss near a person, in metres.
    """

    kind = "focal"
    default_threshold = 0.4

    def __init__(self, in_channels: int, sigma: float = 0.25, **common: Any) -> None:
        super().__init__(in_channels, **common)
        self.sigma = sigma
        nn.init.constant_(self.to_map.get_parameter("bias"), FOCAL_BIAS)

    def activate(self, raw: Tensor) -> Tensor:
        return raw.sigmoid()

    def map_loss(self, raw: Tensor, people: Tensor, views: GroundViews, sample: MultiViewSample) -> Tensor:
        return focal_loss(raw, peak_map(people, raw.shape, self.sigma / views.grid.cell_size))


class MVOTHead(GroundHead):
    """Predicts a density under `MVOTLoss`. A peak scores the mass within `peak_radius`, in people.

    Args:
        loss: The config of the loss. For `fusion='confidence'`, a linear layer predicts each camera's confidence
            from its ground features at the person, pooled to `in_channels`.
        warmup_steps: For so many steps, the squared error against Gaussians of one person's mass stands in
            for the loss. Transport alone takes thousands of steps to find its first peaks.
    """

    kind = "mvot"
    default_threshold = 0.2
    steps: Tensor

    def __init__(
        self,
        in_channels: int,
        loss: dict[str, Any] | None = None,
        warmup_steps: int = 0,
        **common: Any,
    ) -> None:
        super().__init__(in_channels, **common)
        self.transport = build_model({"type": "MVOTLoss", **(loss or {})})
        self.warmup_steps = warmup_steps
        self.to_confidence = None
        if self.transport.fusion == "confidence" and self.transport.ray_cost.kind != "E":
            self.to_confidence = nn.Linear(in_channels, 1)
        # A buffer, so that a resumed or fine-tuned model does not warm up again.
        self.register_buffer("steps", torch.zeros((), dtype=torch.long))

    def activate(self, raw: Tensor) -> Tensor:
        return raw.abs()

    def score(self, peaks: Tensor, masses: Tensor) -> Tensor:
        return masses / self.transport.person_mass

    def map_loss(self, raw: Tensor, people: Tensor, views: GroundViews, sample: MultiViewSample) -> Tensor:
        self.steps += self.training
        confidence = None
        if self.to_confidence is not None:
            at_people = torch.stack([values_at(ground[0], people) for ground in views.maps], 1)
            confidence = self.to_confidence(adaptive_avg_pool1d(at_people, self.to_confidence.in_features))[..., 0]
        # With no people, and in the warm-up, this keeps the layer in the graph, as distributed training requires.
        unused = 0 if confidence is None else 0 * confidence.sum()

        if self.warmup_steps and self.steps <= self.warmup_steps:
            sigma = max(0.5 * self.peak_radius / views.grid.cell_size, 0.5)
            peak = self.transport.person_mass / (2 * math.pi * sigma**2)
            return (raw - peak * gaussian_map(people, raw.shape, sigma, "sum")).square().sum() / peak + unused
        cameras = views.grid.to_cells(sample.rig.centres[:, :2])
        visible = sample.gt_instances.boxes[..., 0].isfinite()
        return self.transport(raw[None], [people], [cameras], [visible], [confidence]) + unused
