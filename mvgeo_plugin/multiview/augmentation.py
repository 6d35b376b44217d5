"""Random changes to a frame for training. Labels stay true under all of them."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry import GroundArea
from .transforms import Results

_PER_CAMERA = ("camera_ids", "image_sizes", "image_paths", "images", "affines")


class SampleCameras:
    """Leaves cameras out at random, so that the model learns to do without any of them.

    Args:
        drop: The chance that each camera is left out.
        keep_at_least: So many always stay, if the frame has them.
    """

    def __init__(self, drop: float = 0.1, keep_at_least: int = 2) -> None:
        if not (0 <= drop <= 1 and keep_at_least >= 1):
            raise ValueError(f"Expected 0 <= drop <= 1 and keep_at_least >= 1, got {drop=}, {keep_at_least=}")
        self.drop = drop
        self.keep_at_least = keep_at_least

    def __call__(self, results: Results) -> Results:
        luck = np.random.random(len(results["rig"]))
        kept = np.sort(np.argsort(-luck)[: max(self.keep_at_least, int((luck >= self.drop).sum()))])
        results.update({key: [results[key][index] for index in kept] for key in _PER_CAMERA if key in results})
        results["rig"] = results["rig"].subset(kept)
        if "boxes" in results:
            results["boxes"] = results["boxes"][:, kept]
        return results


class RandomViewAffine:
    """MVDeTr's view-coherent augmentation: each view gets a flip, scale and shift of its own.

    The change joins the view's affine, which the warp to the ground and the view heads both follow. It comes
    after `LoadViews`.

    Args:
        flip: The chance of a left-right flip.
        scale: The least and the greatest factor, about the image's middle.
        shift: The greatest shift, as a share of the width and of the height.
        fill: The grey of what the image no longer covers.
        turn_deg: The greatest turn either way. 180 suits ceiling cameras, whose images have no "up".
    """

    def __init__(
        self,
        flip: float = 0.5,
        scale: Sequence[float] = (0.6, 1.4),
        shift: float = 0.2,
        fill: int = 128,
        turn_deg: float = 0.0,
    ) -> None:
        if not (0 <= flip <= 1 and len(scale) == 2 and 0 < scale[0] <= scale[1] and shift >= 0):
            raise ValueError(
                f"Expected 0 <= flip <= 1, 0 < least scale <= greatest, shift >= 0; got {flip=}, {scale=}, {shift=}"
            )
        if not 0 <= turn_deg <= 180:
            raise ValueError(f"turn_deg must lie between 0 and 180, got {turn_deg}")
        self.flip = flip
        self.scale = scale
        self.shift = shift
        self.fill = (fill,) * 3
        self.turn = np.radians(turn_deg)

    def __call__(self, results: Results) -> Results:
        for view, image in enumerate(results["images"]):
            size = np.array(image.shape[1::-1])
            factors = np.random.uniform(self.scale[0], self.scale[1]) * np.array(
                [-1 if np.random.random() < self.flip else 1, 1]
            )
            angle = np.random.uniform(-self.turn, self.turn) if self.turn else 0.0
            linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * factors
            shift = (np.eye(2) - linear) @ (size - 1) / 2 + np.random.uniform(-self.shift, self.shift, 2) * size
            change = np.column_stack([linear, shift])
            results["images"][view] = cv2.warpAffine(image, change, size.tolist(), borderValue=self.fill)
            results["affines"][view] = change @ np.vstack([results["affines"][view], (0, 0, 1)])
        return results


class CropGround:
    """Narrows a large area to a random part of it, which holds one of the people if there are any.

    Args:
        size: Of the part along x and y, in metres. A smaller area keeps its own side.
    """

    def __init__(self, size: Sequence[float] = (40.0, 40.0)) -> None:
        if len(size) != 2 or not min(size) > 0:
            raise ValueError(f"size must be two positive lengths, got {size}")
        self.size = size

    def __call__(self, results: Results) -> Results:
        area, positions = results["area"], results["positions"]
        size = np.minimum(self.size, area.size)
        lowest, highest = np.array([area.x_min, area.y_min]), np.array([area.x_max, area.y_max]) - size
        if len(positions):
            person = positions[np.random.randint(len(positions))]
            lowest, highest = (np.clip(corner, lowest, highest) for corner in (person - size, person))
        x, y = np.random.uniform(lowest, highest).tolist()
        results["area"] = GroundArea(x, x + float(size[0]), y, y + float(size[1]))
        return results
