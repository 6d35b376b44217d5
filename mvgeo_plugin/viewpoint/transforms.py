"""The first and the last step of a pipeline whose boxes have an alpha."""

from typing import Any, ClassVar

import numpy as np
from mmdet.datasets.transforms import LoadAnnotations, PackDetInputs

from ..kitti.objects import NO_ANGLE
from .boxes import AlphaBoxes


class LoadViewpointAnnotations(LoadAnnotations):
    """Replaces `LoadAnnotations`. An instance without an `alpha` gets -10."""

    def _load_bboxes(self, results: dict[str, Any]) -> None:
        instances = results.get("instances", [])
        rows = [[*instance["bbox"], instance.get("alpha", NO_ANGLE)] for instance in instances]
        results["gt_bboxes"] = AlphaBoxes(np.array(rows, np.float32).reshape(-1, 5))
        # Stock test pipelines load the boxes after resizing, and so leave them in the original pixels.
        results["boxes_follow_image"] = "scale_factor" not in results
        results["gt_ignore_flags"] = np.array([instance["ignore_flag"] for instance in instances], bool)


class PackViewpointInputs(PackDetInputs):
    """Replaces `PackDetInputs`. The instances gain `alphas`, and the sample its calibration `P2`."""

    mapping_table: ClassVar = {**PackDetInputs.mapping_table, "gt_alphas": "alphas"}

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if isinstance(boxes := results.get("gt_bboxes"), AlphaBoxes):
            results = {**results, "gt_bboxes": boxes.plain(), "gt_alphas": boxes.tensor[:, 4]}
        packed = super().transform(results)
        packed["data_samples"].set_metainfo(
            {key: results[key] for key in ("P2", "boxes_follow_image") if key in results}
        )
        return packed
