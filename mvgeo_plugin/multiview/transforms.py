"""Loading and packing a frame. Each step of a pipeline takes and gives one frame's dictionary.

`LoadViews` adds `images` and `affines`, which lead from calibrated pixels to those images. Later steps that
move pixels update the affines. Calibration and labels never change.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from mmengine.structures import InstanceData

from ..geometry.cameras import resizing, same_shape
from ..readers.images import read_image
from .bodies import body_boxes
from .structures import MultiViewSample

Results = dict[str, Any]


class LoadViews:
    """Reads each camera's image, unless `images` holds them already, and brings all to one size.

    Args:
        size: The (width, height). By default, that of the rig's largest images.
        max_side: In place of `size`: shrink the largest image until its longer side is at most this.
    """

    def __init__(self, size: Sequence[int] | None = None, max_side: int | None = None) -> None:
        if size is not None and (len(size) != 2 or min(size) < 1 or max_side is not None):
            raise ValueError(f"Give a size of (width, height) or a max_side, got {size=}, {max_side=}")
        self.size = size
        self.max_side = max_side

    def __call__(self, results: Results) -> Results:
        images = results.get("images") or [read_image(path) for path in results["image_paths"]]
        stored = [image.shape[1::-1] for image in images]
        calibrated = [given or size for given, size in zip(results["image_sizes"], stored, strict=True)]
        for camera, expected, found in zip(results["rig"], calibrated, stored, strict=True):
            if not same_shape(expected, found):
                raise ValueError(
                    f"Camera {camera.name} is calibrated for {expected[0]} x {expected[1]} pixels, but its image "
                    f"of frame {results['frame']} has another shape: {found[0]} x {found[1]}"
                )

        largest = results.get("usual_size") or max(stored, key=np.prod)
        shrink = min(1, (self.max_side or np.inf) / max(largest))
        size = tuple(self.size or (max(1, round(side * shrink)) for side in largest))
        results["images"] = [
            image if found == size else cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            for image, found in zip(images, stored, strict=True)
        ]
        results["image_sizes"] = calibrated
        results["affines"] = [resizing(source, size)[:2] for source in calibrated]
        return results


class PackViews:
    """Ends a pipeline: `inputs` (K, 3, H, W) in bytes, blue first, and a `MultiViewSample`.

    Labels without boxes get those of a person of 1.8 m standing at each position.
    """

    def __call__(self, results: Results) -> Results:
        images = np.stack(results["images"])
        keys = ("name", "frame", "area", "rig", "rig_size", "camera_ids", "image_sizes", "image_paths")
        metainfo = {key: results[key] for key in keys if key in results}
        sample = MultiViewSample(
            metainfo={**metainfo, "affines": np.stack(results["affines"]), "input_size": images.shape[2:0:-1]}
        )
        if "positions" in results:
            positions, boxes = results["positions"], results.get("boxes")
            if boxes is None:
                boxes = body_boxes(results["rig"], positions, results["image_sizes"])
            # Double precision, since a surveyed origin can lie thousands of kilometres away.
            people = InstanceData(
                positions=torch.tensor(positions, dtype=torch.float64),
                boxes=torch.tensor(boxes, dtype=torch.float32),
            )
            inside = sample.area.contains(people.positions)
            sample.gt_instances, sample.ignored_instances = people[inside], people[~inside]
        return {"inputs": torch.from_numpy(images).permute(0, 3, 1, 2), "data_samples": sample}
