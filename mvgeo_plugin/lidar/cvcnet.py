"""The two-view detector of Chen, Sun, Cheung and Yuille, "Every View Counts" (NeurIPS 2020)."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet3d.models import Base3DDetector
from torch import Tensor

from ..registry import build_model
from .branches import ViewBranch
from .cross_view import CrossViewTransformer
from .grids import HCSGrid
from .hotspot_layers import HotspotLayers, Targets, Truth
from .hotspots import range_view_hotspots
from .score_maps import ScoreMap
from .sparse_sites import AZIMUTH, ELEVATION, RADIUS, Sites
from .voxels import Voxels
from .wiring import wrap_azimuth

Part = dict[str, Any]


class CVCNet(Base3DDetector):
    """One sparse CNN on HCS voxels feeds a branch from above and one in the range view, whose scores must agree.

    Boxes come from above alone. Each part is told the channels of the one before it.

    Args:
        data_preprocessor: An `HCSDataPreprocessor` with a `grid`.
        voxel_encoder: An `HCSVoxelEncoder`.
        middle_encoder: An `HCSSparseEncoder`.
        bev_branch: `fold_channels`, `channels`, `blocks` and `norm_cfg` of a `ViewBranch`.
        bbox_head: A `HotspotHead`.
        range_branch: The same, and `boxes`: whether this view also regresses boxes. None leaves the view out.
        consistency: The loss's `weight`, and `per_class` and `inputs` of the two `CrossViewTransformer`s. None
            leaves them out.
        local_frame: Whether the network is kept from knowing the azimuth, so that it turns with the scan.
    """

    def __init__(
        self,
        data_preprocessor: Part,
        voxel_encoder: Part,
        middle_encoder: Part,
        bev_branch: Part,
        bbox_head: Part,
        range_branch: Part | None = None,
        consistency: Part | None = None,
        local_frame: bool = False,
        train_cfg: Part | None = None,
        test_cfg: Part | None = None,
        init_cfg: Part | None = None,
    ) -> None:
        super().__init__(data_preprocessor, init_cfg)
        grid = getattr(self.data_preprocessor, "grid", None)
        if not isinstance(grid, HCSGrid):
            raise ValueError("CVCNet needs HCSDataPreprocessor with a `grid` as its data_preprocessor.")
        if consistency is not None and range_branch is None:
            raise ValueError("Consistency needs both views: with range_branch=None, set consistency=None too.")
        self.grid = grid
        self.voxel_encoder = build_model({"local_frame": local_frame, **voxel_encoder})
        self.middle_encoder = build_model({"in_channels": self.voxel_encoder.out_channels, **middle_encoder})
        self.stride, shape = self.middle_encoder.stride, self.middle_encoder.out_shape(grid.bins[::-1])
        total_stride = self.stride if local_frame else 2 * self.stride
        if grid.wraps and (grid.bins[1] % total_stride or shape[AZIMUTH] < 2):
            raise ValueError(
                f"On a full turn, the bins of azimuth must be a multiple of the stride {total_stride}, got {grid.bins}"
            )

        def branch(axis: int, options: Part) -> ViewBranch:
            built = ViewBranch(self.middle_encoder.out_channels, shape[axis], axis, local_frame, **options)
            if grid.wraps:
                wrap_azimuth(built)
            return built

        self.bev_branch = branch(ELEVATION, bev_branch)
        handed_on = {"train_cfg": train_cfg, "test_cfg": test_cfg, "local_frame": local_frame}
        self.bbox_head = head = build_model({"in_channels": self.bev_branch.out_channels, **handed_on, **bbox_head})
        self.range_branch = self.to_range = None
        if range_branch is not None:
            options = dict(range_branch)
            boxes = options.pop("boxes", False)
            self.range_branch = branch(RADIUS, options)
            channels = self.range_branch.out_channels
            self.range_layers = HotspotLayers(channels, head.class_groups, head.coder, head.layers.options, boxes)
        if consistency is not None:
            options = dict(consistency)
            self.consistency_weight = options.pop("weight", 1.0)
            self.to_range = CrossViewTransformer(shape[RADIUS], shape[ELEVATION], head.num_classes, **options)
            self.to_bev = CrossViewTransformer(shape[ELEVATION], shape[RADIUS], head.num_classes, **options)

    def extract_feat(self, inputs: dict[str, Any]) -> list[Tensor]:
        """The map from above, and that of the range view if there is one."""
        voxels = inputs["voxels"]["voxels"]
        sites = Sites(voxels.coors, self.grid.bins[::-1], len(inputs["points"]), self.grid.wraps)
        shared = self.middle_encoder(self.voxel_encoder(voxels), sites)
        return [branch(*shared) for branch in (self.bev_branch, self.range_branch) if branch is not None]

    def _forward(self, inputs: dict[str, Any], data_samples: Any = None, **stock: Any) -> tuple[Tensor, ...]:
        """Each view's logits."""
        bev, *others = self.extract_feat(inputs)
        return (*self.bbox_head([bev]), *map(self.range_layers.logits, others)) if others else self.bbox_head([bev])

    def loss(self, inputs: dict[str, Any], samples: Sequence[Any], **stock: Any) -> dict[str, Tensor]:
        (bev, *others), head = self.extract_feat(inputs), self.bbox_head
        (bev_logits,), truths = head([bev]), head.truths(samples)
        bev_targets = head.targets(truths, bev.shape[2:])
        losses = head.losses(bev, bev_logits, bev_targets)
        for view in others:
            logits = self.range_layers.logits(view)
            targets = self._range_targets(truths, inputs["voxels"]["voxels"], *view.shape[2:])
            losses["loss_range_cls"] = self.range_layers.score_loss(logits, targets)
            if self.range_layers.box is not None:
                losses["loss_range_bbox"] = self.range_layers.box_loss(view, targets)
            if self.to_range is not None:
                in_range = self.range_layers.score_loss(self.to_range(bev_logits), targets)
                in_bev = head.layers.score_loss(self.to_bev(logits), bev_targets)
                losses["loss_consistency"] = self.consistency_weight * (in_range + in_bev)
        return losses

    def _range_targets(self, truths: Sequence[Truth], voxels: Voxels, rows: int, columns: int) -> Targets:
        cloud, elevation, azimuth, _ = voxels.coors.T
        cells = (azimuth // self.stride * columns + elevation // self.stride).long()[voxels.index]
        # Points keep the order of their clouds.
        sizes = torch.bincount(cloud[voxels.index], minlength=len(truths)).tolist()
        clouds = zip(truths, voxels.features[3:6].T.split(sizes), cells.split(sizes), strict=True)
        hotspots = [range_view_hotspots(truth.boxes, xyz, own) for truth, xyz, own in clouds]
        return self.range_layers.targets(truths, hotspots, rows * columns)

    def predict(self, inputs: dict[str, Any], samples: Sequence[Any], **stock: Any) -> Sequence[Any]:
        bev, *others = self.extract_feat(inputs)
        found = self.bbox_head.predict([bev], samples)
        for view in others:
            for sample, logits in zip(samples, self.range_layers.logits(view).detach(), strict=True):
                sample.score_maps.append(ScoreMap(logits.amax(0).sigmoid(), self.grid, self.stride, from_above=False))
        return self.add_pred_to_datasample(samples, found)
