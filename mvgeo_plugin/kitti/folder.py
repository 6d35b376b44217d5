"""The files of one frame in KITTI's `training/` or `testing/` folder."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from .calibration import USUAL_IMAGE_SIZE, KittiCalibration, read_calibration
from .objects import Objects, read_objects


@dataclass(frozen=True)
class KittiFrame:
    folder: Path
    name: str

    @property
    def has_labels(self) -> bool:
        return (self.folder / "label_2").is_dir()

    def labels(self) -> Objects:
        return read_objects(self.folder / "label_2" / f"{self.name}.txt")

    def calibration(self) -> KittiCalibration:
        return read_calibration(self.folder / "calib" / f"{self.name}.txt")

    def image_size(self) -> tuple[int, int]:
        """(width, height). The usual size if the image is not at hand, as it need not be for lidar."""
        for suffix in (".png", ".jpg"):
            if (path := self.folder / "image_2" / f"{self.name}{suffix}").is_file():
                with Image.open(path) as image:
                    return image.size
        return USUAL_IMAGE_SIZE
