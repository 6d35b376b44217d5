"""The outputs of one view's head, and their losses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from mmengine.dist import all_reduce
from torch import Tensor, nn
from torchvision.ops import sigmoid_focal_loss

from .box_coder import BoxCoder
from .hotspots import Hotspots

# Every score starts at 1%, or the background would swamp the first steps.
PRIOR_LOGIT = -math.log(99)


@dataclass(frozen=True)
class TrainOptions:
    """The keys of `train_cfg`.

    Args:
        max_hotspots: Of one box, from above.
        max_widening: A box's side that is shorter than a cell is widened to one, by at most this factor.
        alpha: Of the focal loss, like `gamma`.
        background_weight: Of a score whose target is 0.
        box_weight: Of the boxes' L1 loss.
        velocity_weight: Of vx and vy within it.
    """

    max_hotspots: int = 28
    max_widening: float = 8.0
    alpha: float = 0.25
    gamma: float = 2.0
    background_weight: float = 2.0
    box_weight: float = 0.25
    velocity_weight: float = 0.5


class Truth(NamedTuple):
    """One cloud's boxes (N, 7 or 9) and their classes (N,)."""

    boxes: Tensor
    labels: Tensor


class Targets(NamedTuple):
    """A batch's targets in one view.

    Attributes:
        scores: (B, classes, cells), 0 or 1.
        weights: Of each score's loss.
        places: (3, H), each hotspot's cloud, group and cell.
        values: (H, values), of its box.
        shares: (H,), one over the number of hotspots in its group.
    """

    scores: Tensor
    weights: Tensor
    places: Tensor
    values: Tensor
    shares: Tensor


class HotspotLayers(nn.Module):
    """1 x 1 convolutions for a score per class and a box per group. Boxes are computed only at the cells asked for.

    Args:
        class_groups: The group of each class.
        boxes: Whether to regress boxes at all.
    """

    class_groups: Tensor

    def __init__(
        self, in_channels: int, class_groups: Sequence[int], coder: BoxCoder, options: TrainOptions, boxes: bool = True
    ) -> None:
        super().__init__()
        self.coder, self.options, self.group_count = coder, options, max(class_groups) + 1
        self.register_buffer("class_groups", torch.tensor(class_groups), persistent=False)
        self.score = nn.Linear(in_channels, len(class_groups))
        nn.init.constant_(self.score.bias, PRIOR_LOGIT)
        self.box = nn.Linear(in_channels, self.group_count * sum(coder.widths)) if boxes else None

    def logits(self, maps: Tensor) -> Tensor:
        """(B, C, rows, columns) to (B, classes, rows, columns)."""
        if maps.shape[1] != self.score.in_features:
            raise ValueError(f"The head's in_channels is {self.score.in_features}, but its map has {maps.shape[1]}")
        return self.score(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2).float()

    def values(self, maps: Tensor, places: Tensor) -> Tensor:
        """The coder's values at places (3, H): cloud, group and cell."""
        assert self.box is not None
        cloud, group, cell = places
        outputs = self.box(maps[cloud, :, cell // maps.shape[3], cell % maps.shape[3]])
        own = outputs.unflatten(1, (self.group_count, -1))[torch.arange(len(group), device=group.device), group]
        return self.coder.from_outputs(own)

    def targets(self, truths: Sequence[Truth], hotspots: Sequence[Hotspots], cells: int) -> Targets:
        scores = truths[0].boxes.new_zeros(len(truths), len(self.class_groups), cells)
        heeded = scores.new_ones(len(truths), self.group_count, cells)
        places, values = [], []
        for cloud, (truth, spots) in enumerate(zip(truths, hotspots, strict=True)):
            labels = truth.labels[spots.boxes]
            heeded[cloud, spots.ignored[0], spots.ignored[1]] = 0
            scores[cloud, labels, spots.cells] = 1
            places.append(torch.stack([torch.full_like(labels, cloud), self.class_groups[labels], spots.cells]))
            values.append(self.coder.encode(truth.boxes[spots.boxes], spots.anchors))
        joined = torch.cat(places, 1)
        counts = joined[1].bincount(minlength=self.group_count).float()
        # Ranks then have the loss of their joint batch.
        all_reduce(counts, "mean")
        shares = 1 / counts.clamp(min=1)
        weights = (heeded * shares[:, None])[:, self.class_groups]
        weights = torch.where(scores > 0, weights, weights * self.options.background_weight)
        return Targets(scores, weights, joined, torch.cat(values), shares[joined[1]])

    def score_loss(self, logits: Tensor, targets: Targets) -> Tensor:
        losses = sigmoid_focal_loss(logits.flatten(2), targets.scores, self.options.alpha, self.options.gamma)
        return (losses * targets.weights).sum()

    def box_loss(self, maps: Tensor, targets: Targets) -> Tensor:
        """A value beyond its bins, or one that is not known, has no loss."""
        weights = self.coder.reachable(targets.values) * targets.shares[:, None]
        if self.coder.velocity:
            weights[:, 8:10] *= self.options.velocity_weight
        errors = self.values(maps, targets.places) - targets.values.where(weights > 0, 0)
        return self.options.box_weight * (errors.abs() * weights).sum()
