"""A rendered courtyard with people, written in Terrace's layout."""

import json
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..engine.rendering import random_clothes, render_ground, render_people
from ..engine.synthetic import generate_once
from ..geometry import Camera, PinholeCamera, Rig
from ..geometry.calibration import metres_per
from .bodies import body_boxes
from .datasets import TerraceDataset
from .layouts import TERRACE, Layout
from .scene import Scene

# 200 training, 20 validation and 40 test frames.
FRAMES = (*range(200), *range(2200, 2220), *range(2600, 2640))


def corner_rig(layout: Layout) -> Rig:
    """Cameras on a ring round the area, 3.5 to 4.5 m high, which look at its middle."""
    area, (width, height) = layout.area, layout.image_size
    middle = np.array([area.x_min + area.x_max, area.y_min + area.y_max, 0]) / 2
    matrix = [[0.8 * width, 0, width / 2], [0, 0.8 * width, height / 2], [0, 0, 1]]
    cameras = []
    for index in range(layout.cameras):
        angle = 2 * np.pi * (index + 0.5) / layout.cameras
        centre = middle + np.array([area.size[0] * np.cos(angle), 0.9 * area.size[1] * np.sin(angle), 3.5 + index % 2])
        forward = (middle - centre) / np.linalg.norm(middle - centre)
        right = np.cross(forward, [0, 0, 1]) / np.hypot(*forward[:2])
        rotation = np.stack([right, np.cross(forward, right), forward])
        cameras.append(PinholeCamera(matrix, (-0.08, 0.01, 0, 0), rotation, -rotation @ centre, f"Camera{index + 1}"))
    return Rig(cameras)


def uncrowded(positions: np.ndarray) -> np.ndarray:
    """Whether each of the positions (N, 2) keeps 0.7 m from all before it."""
    return ~np.tril(np.linalg.norm(positions[:, None] - positions, axis=-1) < 0.7, -1).any(1)


def _draw_ids(layout: Layout, random: np.random.Generator) -> np.ndarray:
    """The position ids of up to ten people."""
    ids = random.integers(np.prod(layout.id_grid), size=random.integers(11))
    return ids[uncrowded(layout.positions(ids))]


def _write_calibration(folder: Path, camera: Camera, unit: str) -> None:
    files = {
        f"intrinsic/intr_{camera.name}.xml": {
            "camera_matrix": camera.camera_matrix.numpy(),
            "distortion_coefficients": camera.distortion[:5].numpy(),
        },
        f"extrinsic/extr_{camera.name}.xml": {
            "rvec": cv2.Rodrigues(camera.rotation.numpy())[0],
            "tvec": camera.translation.numpy() / metres_per(unit),
        },
    }
    for name, matrices in files.items():
        storage = cv2.FileStorage(".xml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        for key, matrix in matrices.items():
            storage.write(key, matrix)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(storage.releaseAndGetString())


def _label(position_id: int, person: int, boxes: np.ndarray) -> dict[str, object]:
    edges = np.nan_to_num(boxes, nan=-1).round().astype(int).tolist()
    views = [
        {"viewNum": view, **dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))}
        for view, box in enumerate(edges)
    ]
    return {"personID": person, "positionID": position_id, "views": views}


def write_scene(root: Path, frames: tuple[int, ...] = FRAMES, layout: Layout = TERRACE) -> None:
    """Writes calibration, images and labels. A frame's number is the seed of its people."""
    rig = corner_rig(layout)
    backgrounds = [render_ground(camera, layout.image_size) for camera in rig]
    folders = [root / "Image_subsets" / f"C{index + 1}" for index in range(len(rig))]
    for folder in (*folders, root / "annotations_positions"):
        folder.mkdir(parents=True)
    for camera in rig:
        _write_calibration(root / "calibrations", camera, layout.unit)

    for frame in tqdm(frames, "Rendering frames", disable=None):
        random = np.random.default_rng(frame)
        ids = _draw_ids(layout, random)
        positions, heights = layout.positions(ids), random.uniform(1.55, 1.9, len(ids))
        colours = random_clothes(len(ids), random)
        for camera, background, folder in zip(rig, backgrounds, folders, strict=True):
            image = background.copy()
            render_people(image, camera, positions, heights, colours)
            cv2.imencode(".jpg", image)[1].tofile(folder / f"{frame}.jpg")
        boxes = body_boxes(rig, positions, [layout.image_size] * len(rig))
        labels = [_label(int(ids[person]), person, boxes[person]) for person in range(len(ids))]
        (root / "annotations_positions" / f"{frame}.json").write_text(json.dumps(labels))


class SyntheticTerraceDataset(TerraceDataset):
    """Renders the scene into `data_root` if that folder is absent or empty, then reads it as Terrace."""

    def read_scene(self) -> Scene:
        generate_once(self.root, write_scene)
        return super().read_scene()
