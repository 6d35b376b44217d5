"""The files of frames in KITTI's `training/` or `testing/` folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mmengine.logging import print_log
from PIL import Image

from ..files import PathLike
from .calibration import USUAL_IMAGE_SIZE, KittiCalibration, read_calibration
from .objects import Objects, read_frame_list, read_objects, write_objects

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG")


@dataclass(frozen=True)
class KittiFrame:
    folder: Path
    name: str

    @property
    def has_labels(self) -> bool:
        return (self.folder / "label_2").is_dir()

    @property
    def label_path(self) -> Path:
        return self.folder / "label_2" / f"{self.name}.txt"

    @property
    def calibration_path(self) -> Path:
        return self.folder / "calib" / f"{self.name}.txt"

    @property
    def image_path(self) -> Path | None:
        paths = (f"{self.folder}/image_2/{self.name}{suffix}" for suffix in _IMAGE_SUFFIXES)
        return next(map(Path, filter(os.path.isfile, paths)), None)

    def labels(self) -> Objects:
        return read_objects(self.label_path)

    def calibration(self) -> KittiCalibration:
        return read_calibration(self.calibration_path)

    def image_size(self) -> tuple[int, int]:
        """(width, height). The usual size if the image is not at hand, as it need not be for lidar."""
        if (path := self.image_path) is None:
            return USUAL_IMAGE_SIZE
        with Image.open(path) as image:
            return image.size


def split_frames(root: Path, split: str) -> list[str]:
    path = root / "ImageSets" / f"{split}.txt"
    if not path.is_file():
        raise FileNotFoundError(f"No list of frames {path}. Check --data-root; docs/datasets.md has the layout.")
    return read_frame_list(path)


def labels_or_submission(
    frames: Sequence[KittiFrame], found: Sequence[Objects], out_dir: PathLike | None
) -> Objects | None:
    """Writes each frame's results if there is a folder for them, and gives the frames' labels if they have any."""
    if out_dir:
        for frame, objects in zip(frames, found, strict=True):
            write_objects(Path(out_dir, f"{frame.name}.txt"), objects)
    if frames[0].has_labels:
        return read_objects([frame.label_path for frame in frames])
    if not out_dir:
        raise ValueError("These frames have no labels. Set test_evaluator.out_dir to write a submission.")
    print_log(f"These frames have no labels. The results are in {out_dir}", "current")
    return None
