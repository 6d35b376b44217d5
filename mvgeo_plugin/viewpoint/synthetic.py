"""Rendered streets with box-shaped cars, written in KITTI's layout."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..engine.synthetic import generate_once
from ..geometry.boxes import rectangle_corners
from ..kitti import Objects, write_objects
from .datasets import KittiViewpointDataset
from .proposals import project
from .sightings import view_of

SPLITS = {"train": range(320), "val": range(320, 400)}
PROJECTION, SIZE = np.array([[300.0, 0, 160, 0], [0, 300, 44, 0], [0, 0, 1, 0]]), (320, 128)
_FRAMES_OF_A_DRIVE, _LIGHTS = 8, {3: (200, 255, 255), 1: (30, 30, 230)}


def _draw_car(image: np.ndarray, solid: np.ndarray, colour: np.ndarray) -> None:
    """Its front has pale lights, and its back red ones."""
    height, width, length, x, y, z, rotation = solid
    ground = rectangle_corners(np.array([[x, z, length, width, -rotation]]))[0]

    def fill(
        start: np.ndarray, end: np.ndarray, low: float, high: float, ink: np.ndarray | tuple[int, int, int]
    ) -> None:
        corners = np.array(
            [(a, y - height * up, b) for (a, b), up in ((start, low), (end, low), (end, high), (start, high))]
        )
        pixels = corners @ PROJECTION[:, :3].T
        cv2.fillConvexPoly(
            image, (16 * pixels[:, :2] / pixels[:, 2:]).round().astype(np.int32), np.array(ink).tolist(), cv2.LINE_AA, 4
        )

    for side, (start, end) in enumerate(zip(ground, np.roll(ground, -1, 0), strict=True)):
        if start[0] * end[1] < start[1] * end[0]:
            fill(start, end, 0, 1, colour * (0.7 if side % 2 else 1))
            fill(0.9 * start + 0.1 * end, 0.1 * start + 0.9 * end, 0.62, 0.9, (50, 35, 25))
            for first, last in ((0.05, 0.35), (0.65, 0.95)):
                low, high = (0.25, 0.5) if side % 2 else (0, 0.25)
                fill(
                    start + first * (end - start),
                    start + last * (end - start),
                    low,
                    high,
                    _LIGHTS.get(side, (15, 15, 15)),
                )


def _street(random: np.random.Generator) -> tuple[np.ndarray, Objects]:
    image = np.full((*SIZE[::-1], 3), random.integers(80, 120), np.uint8)
    rows: list[list[float]] = []
    image[:44] = cv2.resize(random.integers(110, 230, (3, 12, 3), np.uint8), (SIZE[0], 44))
    for z in np.sort(random.uniform(8, 16, 5))[::-1]:
        # Most cars follow the road.
        rotation = (
            random.choice([-np.pi / 2, np.pi / 2]) + random.normal(0, 0.1)
            if random.random() < 0.5
            else random.uniform(-np.pi, np.pi)
        )
        solid = np.array(
            [*random.uniform((1.5, 1.55, 3.6), (1.65, 1.75, 4.2)), random.uniform(-0.38, 0.38) * z, 1.5, z, rotation]
        )
        (box,), (alpha,), _ = project(solid[None], np.zeros(1), view_of(PROJECTION, SIZE))
        if all(min(box[2], row[5]) - max(box[0], row[3]) < 6 for row in rows):
            _draw_car(image, solid, random.uniform(60, 230, 3))
            rows.append([0, 0, alpha, *box, *solid, 1])
    return image, Objects(np.full(len(rows), "Car"), np.array(rows), np.zeros(len(rows), int))


def write_kitti(root: Path, splits: dict[str, range] = SPLITS) -> None:
    """Writes images, labels, calibration, drives and lists of frames. A frame's number is its seed."""
    for folder in ("ImageSets", "mapping", "training/image_2", "training/calib"):
        (root / folder).mkdir(parents=True)
    every = range(max(frames.stop for frames in splits.values()))
    (root / "mapping/train_rand.txt").write_text(",".join(str(frame + 1) for frame in every))
    (root / "mapping/train_mapping.txt").write_text(
        "".join(f"day drive_{frame // _FRAMES_OF_A_DRIVE} {frame}\n" for frame in every)
    )
    for split, frames in splits.items():
        (root / "ImageSets" / f"{split}.txt").write_text("".join(f"{frame:06d}\n" for frame in frames))
        for frame in tqdm(frames, f"Rendering {split} images", disable=None):
            image, objects = _street(np.random.default_rng(frame))
            cv2.imencode(".png", image)[1].tofile(root / f"training/image_2/{frame:06d}.png")
            write_objects(root / f"training/label_2/{frame:06d}.txt", objects, scored=False)
            (root / f"training/calib/{frame:06d}.txt").write_text(f"P2: {' '.join(map(str, PROJECTION.ravel()))}\n")


class SyntheticKittiViewpointDataset(KittiViewpointDataset):
    """Renders the images into `data_root` if that folder is absent or empty, then reads it as KITTI."""

    def frame_names(self) -> list[str]:
        generate_once(self.root, write_kitti)
        return super().frame_names()
