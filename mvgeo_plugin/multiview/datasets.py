"""Datasets of one fixed rig."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mmengine.dataset import BaseDataset
from mmengine.logging import print_log

from .images import IMAGE_SUFFIXES, numbered_files
from .layouts import MULTIVIEWX, TERRACE, WILDTRACK, read_layout
from .scene import Scene

SPLITS = {"train": ("train",), "val": ("val",), "trainval": ("train", "val"), "test": ("test",)}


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


class FixedRigDataset(MultiViewDataset):
    """Every labelled frame of a scene's split. A camera that has no image of a frame is missing from it."""

    @abstractmethod
    def read_scene(self) -> Scene: ...

    @cached_property
    def scene(self) -> Scene:
        return self.read_scene()

    def load_data_list(self) -> list[dict[str, Any]]:
        scene = self.scene
        if scene.read_labels is None:
            raise ValueError(f"{scene.origin} names no `positions`, which training and testing need")
        spans = [span for part in SPLITS[self.split] for span in scene.splits.get(part, ())]
        labels = {frame: people for frame, people in scene.read_labels().items() if any(frame in s for s in spans)}
        if not labels:
            raise ValueError(f"{scene.origin} has no labelled frame in the {self.split} split")

        images = [numbered_files(source, IMAGE_SUFFIXES) for source in scene.sources]
        for source, files in zip(scene.sources, images, strict=True):
            if missing := len(labels.keys() - files.keys()):
                print_log(f"{source} lacks {missing} of the {len(labels)} {self.split} frames", "current")

        samples = []
        for frame, people in sorted(labels.items()):
            present = [index for index, files in enumerate(images) if frame in files]
            if not present:
                raise ValueError(f"{scene.origin}: frame {frame} is labelled, but no camera has an image of it")
            paths = [images[index][frame] for index in present]
            samples.append({**scene.describe_frame(frame, present, people), "image_paths": paths})
        return samples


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
