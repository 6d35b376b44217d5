"""A rendered room under ceiling fisheyes, written as a user's own scene."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import yaml
from tqdm import tqdm

from ..engine.rendering import random_clothes, render_ground, render_people
from ..engine.synthetic import generate_once
from ..geometry import Camera, GroundArea, Rig, UnifiedCamera, looking_down, save_cameras
from ..readers.tables import write_table
from .datasets import SceneDataset
from .scene import Scene
from .synthetic import uncrowded

ROOM = GroundArea(0, 8, 0, 6)
IMAGE_SIZE = (384, 384)
SPLITS = {"train": [0, 199], "val": [200, 219], "test": [220, 259]}
FRAMES = range(260)
# Each camera's position in metres, and its yaw in degrees.
_MOUNTS = {"door": ((1.8, 1.6, 3.0), 20), "window": ((6.2, 1.9, 2.8), -75), "desk": ((3.9, 4.6, 3.1), 140)}
_FIELD_OF_VIEW = math.radians(185)


def ceiling_rig() -> Rig:
    """Level fisheyes whose image circle just fits the image."""
    matrix = [[276, 0, 191.5], [0, 276, 191.5], [0, 0, 1]]
    cameras = []
    for name, (position, yaw_deg) in _MOUNTS.items():
        rotation = looking_down(math.radians(yaw_deg))
        cameras.append(UnifiedCamera(matrix, 1.5, (-0.05, 0.1, 0, 0), rotation, -rotation @ position, name, IMAGE_SIZE))
    return Rig(cameras)


def _empty_room(camera: Camera) -> np.ndarray:
    rays, valid = camera.lift(np.stack(np.meshgrid(*map(np.arange, IMAGE_SIZE)), -1))
    in_circle = valid & (rays @ camera.rotation[2].numpy() > math.cos(_FIELD_OF_VIEW / 2))
    return render_ground(camera, IMAGE_SIZE) * in_circle[..., None]


def _draw_positions(random: np.random.Generator) -> np.ndarray:
    """Up to ten people, to the millimetre."""
    corners = (ROOM.x_min, ROOM.y_min), (ROOM.x_max, ROOM.y_max)
    positions = random.uniform(*corners, (random.integers(11), 2)).round(3)
    return positions[uncrowded(positions)]


def _write_description(root: Path, rig: Rig) -> None:
    save_cameras(root / "cameras.json", rig)
    description = {
        "version": 1,
        "unit": "m",
        "area": {"x": [ROOM.x_min, ROOM.x_max], "y": [ROOM.y_min, ROOM.y_max]},
        "calibration": "cameras.json",
        "cameras": [{"name": camera.name, "images": f"images/{camera.name}"} for camera in rig],
        "positions": "positions.csv",
        "splits": SPLITS,
    }
    (root / "scene.yaml").write_text(yaml.safe_dump(description, sort_keys=False, default_flow_style=None))


def write_overhead_scene(root: Path, frames: Iterable[int] = FRAMES) -> None:
    """Writes scene.yaml, cameras.json, images/ and positions.csv. A frame's number is the seed of its people."""
    rig = ceiling_rig()
    backgrounds = [_empty_room(camera) for camera in rig]
    for camera in rig:
        (root / "images" / camera.name).mkdir(parents=True)
    _write_description(root, rig)

    with write_table(root / "positions.csv", ["frame", "x", "y"]) as writer:
        for frame in tqdm(frames, "Rendering frames", disable=None):
            random = np.random.default_rng(frame)
            positions = _draw_positions(random)
            heights, colours = random.uniform(1.55, 1.9, len(positions)), random_clothes(len(positions), random)
            for camera, background in zip(rig, backgrounds, strict=True):
                image = background.copy()
                render_people(image, camera, positions, heights, colours)
                cv2.imencode(".jpg", image)[1].tofile(root / "images" / camera.name / f"{frame:06d}.jpg")
            writer.writerows([[frame, *position] for position in positions.tolist()] or [[frame, "", ""]])


class SyntheticOverheadDataset(SceneDataset):
    """Renders the room into `data_root` if that folder is absent or empty, then reads it as a user's scene."""

    def read_scene(self) -> Scene:
        if not self.root.is_file():
            generate_once(self.root, write_overhead_scene)
        return super().read_scene()
