"""What the multi-view datasets share, and those of one fixed rig."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from ..engine.spacing import spread
from ..readers.frames import numbered_files
from ..readers.images import IMAGE_SUFFIXES
from ..readers.recordings import frame_numbers, read_in_step
from .diagnosis import contradictions, require_consistency, with_image_sizes
from .layouts import MULTIVIEWX, TERRACE, WILDTRACK, read_layout
from .motion_check import motion_faults
from .scene import People, Scene
from .scene_file import read_scene_file
from .structures import MultiViewSample
from .transforms import LoadViews, PackViews

SPLITS = {"train": ("train",), "val": ("val",), "trainval": ("train", "val"), "test": ("test",)}
# A video is read in order, so a preview of an unlabelled one stays near its start.
_PREVIEWED_FRAMES = 3000
Preview = tuple[list[np.ndarray], MultiViewSample]


def _preview(results: dict[str, Any]) -> Preview:
    results = LoadViews()(results)
    return results["images"], PackViews()(results)["data_samples"]


class MultiViewDataset(BaseDataset):
    """Samples that hold one moment as several cameras saw it.

    Args:
        data_root: The dataset's folder.
        split: 'train', 'val', 'trainval' or 'test'. 'val' is held out of the published training frames.
        pipeline: The transforms.
        indices: Use only the first so many samples, or these ones.
        lazy_init: Read no labels until they are needed.
    """

    METAINFO = {"classes": ("person",)}  # noqa: RUF012

    def __init__(
        self,
        data_root: str,
        split: str = "train",
        pipeline: Sequence[Any] = (),
        indices: int | Sequence[int] | None = None,
        lazy_init: bool = False,
    ) -> None:
        if split not in SPLITS:
            raise ValueError(f"split must be one of {', '.join(SPLITS)}, got {split!r}")
        self.split = split
        self.root = Path(data_root)
        # Serializing would pickle the rig once for each frame.
        super().__init__(pipeline=list(pipeline), indices=indices, lazy_init=lazy_init, serialize_data=False)

    def preview(self, count: int) -> Iterator[Preview]:
        """For `mvgeo browse`: the images and labels of so many samples, without augmentation."""
        return (_preview(self.get_data_info(index)) for index in spread(range(len(self)), count))


class FixedRigDataset(MultiViewDataset):
    """Every labelled frame of a scene's split. A camera that has no image of a frame is missing from it."""

    @abstractmethod
    def read_scene(self) -> Scene: ...

    @cached_property
    def scene(self) -> Scene:
        return self.read_scene()

    @cached_property
    def labels(self) -> Mapping[int, People]:
        return self.scene.read_labels() if self.scene.read_labels else {}

    def diagnose(self) -> list[str]:
        """For `mvgeo browse`: where the calibration contradicts the data."""
        faults = contradictions(self.scene, self.labels)
        return [*faults, *motion_faults(self._at_hand(), self.labels)]

    def _at_hand(self) -> Scene:
        return replace(self.scene, sources=[path if path and path.exists() else None for path in self.scene.sources])

    def preview(self, count: int) -> Iterator[Preview]:
        """Draws from all splits, and also from videos and from a scene without labels."""
        scene = with_image_sizes(self._at_hand())
        recorded = {frame for source in scene.sources if source for frame in frame_numbers(source)}
        frames = sorted(recorded & self.labels.keys()) or sorted(recorded)[:_PREVIEWED_FRAMES]
        if not frames:
            raise ValueError(f"{scene.origin}: no camera has any image")
        for frame, images in read_in_step(scene.sources, set(spread(frames, count))):
            results = scene.describe_frame(frame, list(images), self.labels.get(frame))
            yield _preview({**results, "images": list(images.values())})

    def load_data_list(self) -> list[dict[str, Any]]:
        frames, scene = self._frames_of_split(), require_consistency(self.scene, self.labels)
        images = [self._image_files(source, frames) if source else {} for source in scene.sources]
        samples = []
        for frame in frames:
            present = [index for index, files in enumerate(images) if frame in files]
            if not present:
                raise ValueError(f"{scene.origin}: frame {frame} is labelled, but no camera has an image of it")
            paths = [images[index][frame] for index in present]
            samples.append({**scene.describe_frame(frame, present, self.labels[frame]), "image_paths": paths})
        if strays := sum((~scene.area.contains(sample["positions"])).sum() for sample in samples):
            print_log(f"{strays} people of the {self.split} split stand outside the area, and are left out", "current")
        if unlabelled := len(set().union(*images) - self.labels.keys()):
            print_log(f"{unlabelled} frames have images but no label, and are left out", "current")
        return samples

    def _frames_of_split(self) -> list[int]:
        if self.scene.read_labels is None:
            raise ValueError(f"{self.scene.origin} names no `positions`, which training and testing need")
        parts = self.scene.split_frames(sorted(self.labels))
        if unused := len(self.labels) - sum(map(len, parts.values())):
            print_log(f"{unused} labelled frames lie in no split", "current")
        frames = sorted(frame for part in SPLITS[self.split] for frame in parts[part])
        if not frames:
            raise ValueError(
                f"{self.scene.origin}: none of the {len(self.labels)} labelled frames is in the {self.split} split"
            )
        return frames

    def _image_files(self, source: Path, frames: Sequence[int]) -> Mapping[int, Path]:
        if source.is_file():
            raise ValueError(
                f"{source}: training and testing need an image folder. `ffmpeg -i VIDEO -q:v 2 -start_number 0 "
                "FOLDER/%06d.jpg` makes one with the video's frame numbers."
            )
        files = numbered_files(source, IMAGE_SUFFIXES)
        if missing := len(set(frames) - files.keys()):
            print_log(f"{source} lacks {missing} of the {len(frames)} {self.split} frames", "current")
        return files


class SceneDataset(FixedRigDataset):
    """A rig of your own. `data_root` is its scene file, or a folder with a `scene.yaml`."""

    def read_scene(self) -> Scene:
        return read_scene_file(self.root)


class TerraceDataset(FixedRigDataset):
    """EPFL's Terrace video with 3DROM's labels and split."""

    def read_scene(self) -> Scene:
        return read_layout(self.root, TERRACE)


class WildtrackDataset(FixedRigDataset):
    def read_scene(self) -> Scene:
        return read_layout(self.root, WILDTRACK)


class MultiviewXDataset(FixedRigDataset):
    def read_scene(self) -> Scene:
        return read_layout(self.root, MULTIVIEWX)
