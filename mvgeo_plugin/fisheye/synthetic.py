"""Simulated ceiling cameras, and a rendered classroom written in FRIDA's layout."""

import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..engine.rendering import pixels_per_metre, random_clothes, render_ground, render_people
from ..engine.synthetic import generate_once
from ..geometry import Camera, Rig, UnifiedCamera, in_image, looking_down, save_cameras
from .datasets import FRIDADataset
from .structures import Recording

_ROOM, _PUPILS, _SIZE = (9.0, 6.0), 16, 640


def level_rig(positions: Sequence[Sequence[float]], size: int = 2048, yaws: Sequence[float] | None = None) -> Rig:
    """Level fisheyes with xi = 1.5, and a focal length of 1,500 px for images of 2,048."""
    focal, middle = 1500 * size / 2048, (size - 1) / 2
    lens = [[focal, 0, middle], [0, focal, middle], [0, 0, 1]]
    rotations = map(looking_down, yaws or [0] * len(positions))
    return Rig(
        UnifiedCamera(lens, 1.5, None, rotation, -rotation @ position, f"Camera_{number}", (size, size))
        for number, (rotation, position) in enumerate(zip(rotations, positions, strict=True), 1)
    )


def observe(
    rig: Rig,
    positions: np.ndarray,
    random: np.random.Generator,
    heights: np.ndarray | None = None,
    noise: float = 5.0,
    missed: float = 0.1,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each camera's box centres, shuffled, with `noise` pixels on each axis, and their people.

    Without `heights`, they are drawn from 170 +- 10 cm.
    """
    heights = random.normal(1.7, 0.1, len(positions)) if heights is None else heights
    pixels, valid = rig.project(np.column_stack([positions, heights / 2]))
    pixels += random.normal(0, noise, pixels.shape)
    people = []
    for camera, own, seen in zip(rig, pixels, valid & (random.random(valid.shape) >= missed), strict=True):
        people.append(random.permutation(np.flatnonzero(seen & in_image(own, camera.image_size or (10**6, 10**6)))))
    return [own[chosen] for own, chosen in zip(pixels, people, strict=True)], people


def _walk(positions: np.ndarray, random: np.random.Generator) -> None:
    """Each takes a step, unless it would end within 0.45 m of another."""
    for person, step in enumerate(random.normal(0, 0.4, positions.shape)):
        goal = np.clip(positions[person] + step, 0, _ROOM)
        if np.delete(np.linalg.norm(positions - goal, axis=1), person).min() > 0.45:
            positions[person] = goal


def _box_shapes(camera: Camera, positions: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Width, height and degrees (M, 3) of boxes along the bodies."""
    ends = np.stack([np.column_stack([positions, heights * share]) for share in (0, 0.5, 1)])
    (feet, _, head), _ = camera.project(ends)
    width = 0.3 * heights * pixels_per_metre(camera, ends[1])
    degrees = np.degrees(np.arctan2(head[:, 0] - feet[:, 0], feet[:, 1] - head[:, 1]))
    return np.column_stack([width, np.linalg.norm(head - feet, axis=1) + width / 2, (degrees + 90) % 180 - 90])


def write_classroom(root: Path, frames: tuple[int, int] = (20, 60)) -> None:
    """Two segments of so many frames. The children are 1.30 +- 0.08 m tall, which the default prior does not expect."""
    rig, random = (
        level_rig([(1.5, 2, 2.8), (7.5, 2.5, 2.8), (4, 5, 2.6)], _SIZE, (0.3, 2.0, -1.0)),
        np.random.default_rng(0),
    )
    save_cameras(root / "cameras.json", rig)
    floors = [render_ground(camera, (_SIZE, _SIZE)) for camera in rig]
    for segment, count in enumerate(frames, 1):
        heights, clothes = random.normal(1.3, 0.08, _PUPILS), random_clothes(_PUPILS, random)
        positions = random.uniform(0, _ROOM, (_PUPILS, 2))
        records: list[list[dict[str, object]]] = [[] for _ in rig]
        for frame in tqdm(range(count), f"Rendering segment {segment}", disable=None):
            _walk(positions, random)
            present = _PUPILS - (_PUPILS // 2) * frame // count
            centres, people = observe(rig, positions[:present], random, heights[:present], noise=2)
            for index, camera in enumerate(rig):
                image, folder = floors[index].copy(), root / f"Frames/Segment_{segment}/{camera.name}"
                render_people(image, camera, positions[:present], heights[:present], clothes[:present])
                folder.mkdir(parents=True, exist_ok=True)
                cv2.imencode(".jpg", image)[1].tofile(folder / f"{frame:07d}.jpg")
                boxes = np.column_stack([centres[index], _box_shapes(camera, positions, heights)[people[index]]])
                records[index] += [
                    dict(image_id=f"{frame:07d}", person_id=person, bbox=box, width=_SIZE, height=_SIZE)
                    for person, box in zip(people[index].tolist(), boxes.round(1).tolist(), strict=True)
                ]
        for camera, own in zip(rig, records, strict=True):
            folder = root / f"Annotations/Segment_{segment}/{camera.name}"
            folder.mkdir(parents=True)
            (folder / "data2.json").write_text(json.dumps(own))


class SyntheticFRIDADataset(FRIDADataset):
    """Renders the classroom into `data_root` if that folder is absent or empty, then reads it as FRIDA."""

    def read_recordings(self) -> list[Recording]:
        generate_once(self.root, write_classroom)
        return super().read_recordings()
