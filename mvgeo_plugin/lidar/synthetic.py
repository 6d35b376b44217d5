"""Ray-cast street scenes, written in KITTI's layout."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..engine.synthetic import generate_once
from ..geometry.boxes import footprints, points_in_boxes, shared_areas
from ..kitti import KittiCalibration, write_objects
from .datasets import KittiLidarDataset

SPLITS = {"train": range(160), "val": range(160, 200)}
_GROUND = -1.73
_CALIBRATION = KittiCalibration(
    np.array([[720.0, 0, 620, 0], [0, 720, 175, 0], [0, 0, 1, 0]]),
    np.array([[0.0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27], [0, 0, 0, 1]]),
)


def cast_rays(boxes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """What 32 beams over KITTI's camera view find of upright boxes (N, 7) and the ground, as points (n, 4)."""
    azimuth, elevation = (
        angles.ravel() for angles in np.meshgrid(np.arange(-0.7, 0.7, 0.006), np.linspace(-0.3, 0.03, 32))
    )
    rays = np.stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], 1)
    distances = np.where(rays[:, 2] < 0, _GROUND / rays[:, 2], np.inf)
    for x, y, z, length, width, height, yaw in boxes:
        to_box = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
        middle, half = np.array([x, y, z + height / 2]) @ to_box, np.array([length, width, height]) / 2
        crossings = np.stack([middle - half, middle + half])[:, None] / (rays @ to_box + 1e-12)
        entry, leave = crossings.min(0).max(1), crossings.max(0).min(1)
        distances = np.where((entry > 0) & (entry < leave), np.minimum(distances, entry), distances)
    hit = distances < 30
    points = rays[hit] * (distances[hit] + random.normal(0, 0.01, hit.sum()))[:, None]
    return np.column_stack([points, random.uniform(0, 0.5, len(points))]).astype(np.float32)


def _street(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Cars, and posts among them, none of which touch."""
    boxes, is_car = np.empty((0, 7)), np.empty(0, bool)
    for car in random.random(10) < 0.6:
        radius, azimuth = random.uniform(7, 24), random.uniform(-0.55, 0.55)
        size = (
            random.uniform((3.6, 1.55, 1.4), (4.4, 1.8, 1.7)) if car else random.uniform((0.2, 0.2, 1), (0.8, 0.8, 3))
        )
        box = np.array(
            [[radius * np.cos(azimuth), radius * np.sin(azimuth), _GROUND, *size, random.uniform(-np.pi, np.pi)]]
        )
        if not shared_areas(footprints(box) + np.array([0, 0, 1, 1, 0]), footprints(boxes)).any():
            boxes, is_car = np.vstack([boxes, box]), np.append(is_car, car)
    return boxes[is_car], boxes[~is_car]


def _solid_parts(cars: np.ndarray) -> np.ndarray:
    """A body, and a cabin set back on it, so that front and back differ."""
    body, cabin = cars * (1, 1, 1, 0.98, 0.96, 0.55, 1), cars * (1, 1, 1, 0.55, 0.9, 0.98, 1)
    cabin[:, :2] -= 0.15 * cars[:, 3:4] * np.column_stack([np.cos(cars[:, 6]), np.sin(cars[:, 6])])
    return np.vstack([body, cabin])


def write_kitti(root: Path, splits: dict[str, range] = SPLITS) -> None:
    """Writes scans, labels, calibration and lists of frames. A frame's number is its seed."""
    for folder in ("ImageSets", "training/velodyne_reduced", "training/calib"):
        (root / folder).mkdir(parents=True)
    matrices = {
        "P2": _CALIBRATION.camera_to_image,
        "R0_rect": np.eye(3),
        "Tr_velo_to_cam": _CALIBRATION.lidar_to_camera[:3],
    }
    calibration = "".join(f"{key}: {' '.join(map(str, matrix.ravel()))}\n" for key, matrix in matrices.items())
    for split, frames in splits.items():
        (root / "ImageSets" / f"{split}.txt").write_text("".join(f"{frame:06d}\n" for frame in frames))
        for frame in tqdm(frames, f"Casting {split} scans", disable=None):
            random = np.random.default_rng(frame)
            cars, posts = _street(random)
            points = cast_rays(np.vstack([_solid_parts(cars), posts]), random)
            cars = cars[points_in_boxes(points[points[:, 2] > _GROUND + 0.1], cars).sum(1) >= 10]
            objects = _CALIBRATION.objects(cars, np.full(len(cars), "Car"), np.ones(len(cars)))
            objects.values[:, :2] = 0
            points.tofile(root / f"training/velodyne_reduced/{frame:06d}.bin")
            write_objects(root / f"training/label_2/{frame:06d}.txt", objects, scored=False)
            (root / f"training/calib/{frame:06d}.txt").write_text(calibration)


class SyntheticKittiLidarDataset(KittiLidarDataset):
    """Casts the scans into `data_root` if that folder is absent or empty, then reads it as KITTI."""

    def frame_names(self) -> list[str]:
        generate_once(self.root, write_kitti)
        return super().frame_names()
