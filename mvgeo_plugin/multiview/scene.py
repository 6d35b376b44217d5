"""A fixed rig, its recordings and its labels, whichever files describe them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..geometry import Camera, GroundArea, Rig

MAX_CAMERAS = 256


def fits_principal_point(camera: Camera, size: tuple[int, int]) -> bool:
    """Whether the camera's axis meets an image of this (width, height) near its middle."""
    off_centre = camera.camera_matrix[:2, 2].numpy() / size - 0.5
    return bool(off_centre.min() <= 0.06 and off_centre.max() >= -0.06 and np.abs(off_centre).max() <= 0.12)


class People(NamedTuple):
    """One frame's labels.

    Attributes:
        positions: (M, 2), in metres.
        boxes: (M, K, 4) as left, top, right, bottom in each camera's calibrated pixels, NaN where the camera
            does not see the person. None if the labels have no boxes.
    """

    positions: np.ndarray
    boxes: np.ndarray | None = None


@dataclass(frozen=True)
class Scene:
    """Attributes:
    origin: The file or folder that messages name.
    sources: Each camera's image folder or video file. None for a camera that recorded nothing.
    image_sizes: The (width, height) for which each camera is calibrated. None: that of its images.
    splits: The frame numbers of 'train', 'val' and 'test', as far as they are stated.
    usual_size: The (width, height) of the largest camera's images, once it is settled.
    read_labels: Gives the labelled frames. None for a scene without labels.
    """

    origin: Path
    rig: Rig
    area: GroundArea
    sources: Sequence[Path | None]
    image_sizes: Sequence[tuple[int, int] | None]
    splits: Mapping[str, Sequence[range]] = field(default_factory=dict)
    read_labels: Callable[[], Mapping[int, People]] | None = None
    usual_size: tuple[int, int] | None = None

    def split_frames(self, frames: Sequence[int]) -> dict[str, Sequence[int]]:
        """Shares out the sorted labelled frames. With no split stated, the last fifth is for testing. With
        no 'val' stated, it is the last eighth of 'train'. Neighbouring frames look alike, so none is random."""
        if self.splits:
            parts = {
                name: [frame for frame in frames if any(frame in span for span in self.splits.get(name, ()))]
                for name in ("train", "val", "test")
            }
        else:
            cut = len(frames) * 4 // 5
            parts = {"train": list(frames[:cut]), "test": list(frames[cut:])}
        if "val" not in self.splits:
            cut = len(parts["train"]) * 7 // 8
            parts.update(train=parts["train"][:cut], val=parts["train"][cut:])
        return dict(parts)

    def describe_frame(self, frame: int, camera_ids: Sequence[int], people: People | None = None) -> dict[str, Any]:
        """What a pipeline needs to know of a frame that these cameras recorded, beside the images."""
        results: dict[str, Any] = {
            "name": f"{frame:06d}",
            "frame": frame,
            "area": self.area,
            "rig": self.rig.subset(camera_ids),
            "rig_size": len(self.rig),
            "usual_size": self.usual_size,
            "camera_ids": list(camera_ids),
            "image_sizes": [self.image_sizes[index] for index in camera_ids],
        }
        if people is not None:
            results["positions"] = people.positions
            if people.boxes is not None:
                results["boxes"] = people.boxes[:, list(camera_ids)]
        return results
