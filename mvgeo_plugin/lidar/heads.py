"""The hotspot head, which finds boxes straight on a polar map."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
import torch
from mmdet3d.structures import LiDARInstance3DBoxes
from mmengine.dist import all_reduce
from mmengine.structures import InstanceData
from torch import Tensor, nn

from ..geometry.boxes import footprints, suppress
from .box_coder import BINNED, BoxCoder
from .grids import Grid
from .hotspot_layers import HotspotLayers, Targets, TrainOptions, Truth
from .hotspots import bev_hotspots
from .score_maps import ScoreMap
from .wiring import GridOwner, GridUser

Options = TypeVar("Options", "TrainOptions", "DecodeOptions", BoxCoder)
_TALLIES = ("boxes_seen", "boxes_outside_grid", "boxes_beyond_bins")


@dataclass(frozen=True)
class DecodeOptions:
    """The keys of `test_cfg`. Each holds for one group in one cloud.

    Args:
        nms_pre: So many of the best cells give a box.
        score_thr: Weaker cells give none.
        nms_thr: A box goes if its IoU from above with a better one exceeds this.
        max_num: So many are kept.
    """

    nms_pre: int = 1000
    score_thr: float = 0.1
    nms_thr: float = 0.2
    max_num: int = 80

    def __post_init__(self) -> None:
        if not all(isinstance(count, int) and count > 0 for count in (self.nms_pre, self.max_num)):
            raise ValueError(f"nms_pre and max_num must be whole numbers above 0, got {self}")


def _options(kind: type[Options], name: str, given: dict[str, Any] | None) -> Options:
    keys = [field.name for field in fields(kind)]
    if unknown := [key for key in given or {} if key not in keys]:
        raise ValueError(
            f"HotspotHead's {name} takes {', '.join(keys)}, not {', '.join(unknown)}. "
            "`_delete_=True` drops inherited keys."
        )
    return kind(**given or {})


def _group_of_each(classes: Sequence[str], groups: Sequence[Sequence[str]]) -> list[int]:
    named = [name for group in groups for name in group]
    if not classes or not all(groups) or sorted(named) != sorted(set(classes)) or len(named) != len(classes):
        raise ValueError(f"groups must be lists that name each of the classes {classes} once, got {groups}")
    return [next(index for index, group in enumerate(groups) if name in group) for name in classes]


class HotspotHead(GridUser, nn.Module):
    """Scores each cell of one map from above, and regresses boxes at the few cells in the middle of each object.

    Args:
        in_channels: Of the map.
        classes: Their names, in the dataset's order.
        groups: Lists of the classes that share a box at each cell, and suppress each other. By default each is alone.
        coder: The arguments of `BoxCoder`. Set `velocity` for boxes of nine values.
        local_frame: The coder's option of that name.
        train_cfg: See `TrainOptions`. mmdet3d's detectors hand on their own, like `test_cfg`.
        test_cfg: See `DecodeOptions`.
    """

    tally: Tensor
    _grid: Grid | None = None

    def __init__(
        self,
        in_channels: int,
        classes: Sequence[str],
        groups: Sequence[Sequence[str]] | None = None,
        coder: dict[str, Any] | None = None,
        local_frame: bool = False,
        train_cfg: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.classes, self.num_classes = tuple(classes), len(classes)
        self.coder = _options(BoxCoder, "coder", {"local_frame": local_frame, **(coder or {})})
        self.decoding = _options(DecodeOptions, "test_cfg", test_cfg)
        self.class_groups = _group_of_each(classes, groups or [[name] for name in classes])
        options = _options(TrainOptions, "train_cfg", train_cfg)
        self.layers = HotspotLayers(in_channels, self.class_groups, self.coder, options)
        self.register_buffer("tally", torch.zeros(len(_TALLIES), dtype=torch.int64), persistent=False)
        # Weights have the same shapes under other meanings. By this name, testing refuses those of another one.
        coding = [*np.ravel(self.coder.bins), self.coder.z_at, self.coder.velocity, self.coder.local_frame]
        meaning = str([*map(float, coding), *self.class_groups, *self.classes])
        self.register_buffer(f"trained_with_coder_and_classes_{zlib.crc32(meaning.encode()):08x}", torch.zeros(()))

    def use_grids(self, owner: GridOwner) -> None:
        self._grid = owner.grid

    @property
    def grid(self) -> Grid:
        if self._grid is None:
            raise ValueError("HotspotHead needs HCSDataPreprocessor as the model's data_preprocessor.")
        return self._grid

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor]:
        """The scores' logits (B, classes, rows, columns)."""
        if len(levels) != 1:
            raise ValueError(f"HotspotHead takes one map, but the neck gives {len(levels)}. Use SECONDFPN.")
        return (self.layers.logits(levels[0]),)

    def loss(self, levels: Sequence[Tensor], samples: Sequence[Any], **stock: Any) -> dict[str, Tensor]:
        (logits,) = self(levels)
        return self.losses(levels[0], logits, self.targets(self.truths(samples), logits.shape[2:]))

    def losses(self, maps: Tensor, logits: Tensor, targets: Targets) -> dict[str, Tensor]:
        """With the counts of boxes since the run began, for the log."""
        losses = {"loss_cls": self.layers.score_loss(logits, targets), "loss_bbox": self.layers.box_loss(maps, targets)}
        return losses | dict(zip(_TALLIES, self.tally.double(), strict=True))

    def truths(self, samples: Sequence[Any]) -> list[Truth]:
        """The boxes to learn: those of our classes whose middles lie in the grid. It counts the others."""
        truths, counts = [], torch.zeros_like(self.tally)
        for sample in samples:
            boxes, labels = sample.gt_instances_3d.bboxes_3d.tensor, sample.gt_instances_3d.labels_3d
            boxes, labels = boxes[labels >= 0].to(self.tally.device), labels[labels >= 0].to(self.tally)
            self._check(boxes, labels, sample.get("lidar_path", "A sample"))
            inside = self.grid.holds(boxes)
            counts[0] += len(boxes)
            counts[1] += (~inside).sum()
            # An empty list of boxes may have seven columns in a dataset of nine.
            truths.append(Truth(nn.functional.pad(boxes[inside], (0, 9 - boxes.shape[1])), labels[inside]))
        self._count(counts)
        return truths

    def _check(self, boxes: Tensor, labels: Tensor, source: str) -> None:
        if self.coder.velocity and len(boxes) and boxes.shape[1] < 9:
            raise ValueError(f"{source}: the boxes have no velocity. Set the head's coder.velocity to False.")
        if (labels >= self.num_classes).any():
            raise ValueError(f"{source}: label {int(labels.max())} is none of the head's classes {self.classes}")
        if (faulty := ~boxes[:, :7].isfinite().all(1) | (boxes[:, 3:6] <= 0).any(1)).any():
            raise ValueError(f"{source}: a box must be finite with positive sizes, got {boxes[faulty][0].tolist()}")

    def _count(self, counts: Tensor) -> None:
        all_reduce(counts)
        self.tally += counts

    def _middles(self, shape: Sequence[int]) -> Tensor:
        return self.grid.cell_middles(self.grid.stride_of(shape), self.tally.device).flatten(0, 1).float()

    def targets(self, truths: Sequence[Truth], shape: Sequence[int]) -> Targets:
        stride, options = self.grid.stride_of(shape), self.layers.options
        middles, hotspots, counts = self._middles(shape), [], torch.zeros_like(self.tally)
        for boxes, labels in truths:
            groups, sides = self.layers.class_groups[labels], stride * self.grid.cell_sides(boxes[:, :2])
            spots = bev_hotspots(boxes, groups, middles, sides, self.coder, options.max_hotspots, options.max_widening)
            whole = self.coder.reachable(self.coder.encode(boxes[spots.boxes], spots.anchors))[:, :BINNED].all(1)
            counts[2] += len(boxes) - len(spots.boxes[whole].unique())
            hotspots.append(spots)
        self._count(counts)
        return self.layers.targets(truths, hotspots, len(middles))

    def predict(self, levels: Sequence[Tensor], samples: Sequence[Any], **stock: Any) -> list[InstanceData]:
        """Also leaves each cell's best score in the samples, as `score_maps`, for pictures."""
        (logits,) = self(levels)
        middles, stride, results = self._middles(logits.shape[2:]), self.grid.stride_of(logits.shape[2:]), []
        for maps, scores, sample in zip(levels[0].split(1), logits.detach().sigmoid(), samples, strict=True):
            sample.score_maps = [ScoreMap(scores.amax(0), self.grid, stride, from_above=True)]
            found = [self._decode(maps, scores.flatten(1), middles, group) for group in range(self.layers.group_count)]
            boxes, best, labels = map(torch.cat, zip(*found, strict=True))
            order = best.argsort(descending=True, stable=True)
            boxes_3d = LiDARInstance3DBoxes(boxes[order], box_dim=boxes.shape[1])
            results.append(InstanceData(bboxes_3d=boxes_3d, scores_3d=best[order], labels_3d=labels[order]))
        return results

    @torch.no_grad()
    def _decode(self, maps: Tensor, scores: Tensor, middles: Tensor, group: int) -> tuple[Tensor, Tensor, Tensor]:
        members = (self.layers.class_groups == group).nonzero()[:, 0]
        best, member = scores[members].max(0)
        best, cells = best.topk(min(self.decoding.nms_pre, int((best > self.decoding.score_thr).sum())))
        places = torch.stack([torch.zeros_like(cells), torch.full_like(cells, group), cells])
        boxes = self.coder.decode(self.layers.values(maps, places), middles[cells])
        kept = suppress(footprints(boxes.cpu().numpy()), self.decoding.nms_thr, self.decoding.max_num)
        return boxes[kept], best[kept], members[member[cells[kept]]]
