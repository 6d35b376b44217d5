"""KITTI's calibration files, and boxes between the lidar's frame and KITTI's objects."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..files import PathLike
from ..geometry.angles import wrap
from ..geometry.boxes import rectangle_corners
from ..readers.words import comma_advice, read_words
from .objects import Objects

# KITTI's commonest size. The others differ from it by at most 18 pixels.
USUAL_IMAGE_SIZE = (1242, 375)
_SHAPES = {"P2": (3, 4), "R0_rect": (3, 3), "Tr_velo_to_cam": (3, 4)}
NEAREST = 0.1


def _apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def project_solids(solids: np.ndarray, projection: np.ndarray, image_size: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The image boxes (N, 4) of 3D boxes (N, 7) in a label's order, and their corners' depths (N, 8)."""
    height, width, length, x, y, z, rotation = solids.T
    ground = np.tile(rectangle_corners(np.column_stack([x, z, length, width, -rotation])), (1, 2, 1))
    levels, depths = y[:, None] - height[:, None] * np.repeat([0, 1], 4), ground[..., 1]
    # A corner behind the camera would land on the wrong side.
    projected = _apply(projection, np.stack([ground[..., 0], levels, np.maximum(depths, NEAREST)], -1))
    pixels = (projected[..., :2] / projected[..., 2:]).clip(0, np.subtract(image_size, 1))
    return np.hstack([pixels.min(1), pixels.max(1)]), depths


@dataclass(frozen=True)
class KittiCalibration:
    """Boxes in the lidar's frame are (x, y, z of the bottom, length, width, height, yaw), as in mmdet3d.

    Attributes:
        camera_to_image: (3, 4), KITTI's P2.
        lidar_to_camera: (4, 4), into the rectified frame of the labels.
    """

    camera_to_image: np.ndarray
    lidar_to_camera: np.ndarray

    def in_view(self, points: np.ndarray, image_size: tuple[int, int] = USUAL_IMAGE_SIZE) -> np.ndarray:
        """Whether the image shows lidar points (P, 3)."""
        x, y, depth = _apply(self.camera_to_image @ self.lidar_to_camera, points).T
        return (depth > 0) & (x >= 0) & (x < image_size[0] * depth) & (y >= 0) & (y < image_size[1] * depth)

    def lidar_boxes(self, objects: Objects) -> np.ndarray:
        """(N, 7). Like mmdet3d, this leaves out the slight turn between the two sensors from the yaw."""
        boxes = objects.upright_boxes
        boxes[:, :3] = _apply(np.linalg.inv(self.lidar_to_camera), objects.values[:, 10:13])
        boxes[:, 6] = wrap(boxes[:, 6])
        return boxes

    def objects(
        self, boxes: np.ndarray, names: np.ndarray, scores: np.ndarray, image_size: tuple[int, int] = USUAL_IMAGE_SIZE
    ) -> Objects:
        """Lidar boxes (N, 7) as one frame's results. Those outside the image, which has the labels, are left out."""
        places, rotations = _apply(self.lidar_to_camera, boxes[:, :3]), wrap(-boxes[:, 6] - np.pi / 2)
        values = np.full((len(boxes), 15), -1.0)
        values[:, 2] = wrap(rotations - np.arctan2(places[:, 0], places[:, 2]))
        values[:, 7:] = np.column_stack([boxes[:, [5, 4, 3]], places, rotations, scores])
        values[:, 3:7], depths = project_solids(values[:, 7:14], self.camera_to_image, image_size)
        objects = Objects(np.asarray(names, str), values, np.zeros(len(boxes), int))
        return objects[(values[:, 5:7] > values[:, 3:5]).all(1) & (depths.max(1) > NEAREST)]


def _read_matrices(path: PathLike, shapes: dict[str, tuple[int, int]]) -> list[np.ndarray]:
    """Each within a 4 x 4 identity."""
    lines = list(filter(None, read_words(Path(path), limit_mb=1)))
    matrices = []
    for key, (rows, columns) in shapes.items():
        named = [words for words in lines if words[0].lower().partition(":")[0] == key.lower()]
        # A decimal comma splits its number in two, and so fails the count.
        given = {tuple(re.findall("[^ :,]+", " ".join(words))[1:]) for words in named}
        if len(given) > 1:
            raise ValueError(f"{path}: `{key}:` is given twice, with different numbers")
        matrices.append(np.eye(4))
        try:
            matrices[-1][:rows, :columns] = np.asarray_chkfinite(list(given), float).reshape(rows, columns)
        except ValueError:
            advice = comma_advice(named[0]) if named else ""
            raise ValueError(f"{path}: expected a line `{key}:` with {rows * columns} numbers{advice}") from None
    return matrices


def read_projection(path: PathLike) -> np.ndarray:
    """P2 alone, for files that need not know of a lidar."""
    return _read_matrices(path, {"P2": _SHAPES["P2"]})[0][:3]


def read_calibration(path: PathLike) -> KittiCalibration:
    projection, rectification, lidar_to_unrectified = _read_matrices(path, _SHAPES)
    return KittiCalibration(projection[:3], rectification @ lidar_to_unrectified)
