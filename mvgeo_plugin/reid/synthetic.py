"""Painted vans seen from all sides, written in VeRi-776's layout."""

from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..engine.synthetic import generate_once
from .datasets import VeRiDataset
from .image_lists import LabelledImage

_SIZE, _TEXTURE, _CAMERAS = 96, 64, 4
# Front, left, back, right and roof, each from its upper left corner and clockwise as seen from outside.
_FACES = np.array(
    [
        [(1, -1, 1), (1, 1, 1), (1, 1, -1), (1, -1, -1)],
        [(1, 1, 1), (-1, 1, 1), (-1, 1, -1), (1, 1, -1)],
        [(-1, 1, 1), (-1, -1, 1), (-1, -1, -1), (-1, 1, -1)],
        [(-1, -1, 1), (1, -1, 1), (1, -1, -1), (-1, -1, -1)],
        [(-1, -1, 1), (-1, 1, 1), (1, 1, 1), (1, -1, 1)],
    ]
)


def _paint(random: np.random.Generator) -> list[np.ndarray]:
    """A texture for each face: the body's colour, a stripe, windows, and stickers of that face alone."""
    body, trim = random.integers(30, 240, (2, 3)).tolist()
    stripe, faces = int(random.integers(30, 50)), []
    for face in range(len(_FACES)):
        texture = np.full((_TEXTURE, _TEXTURE, 3), body, np.uint8)
        texture[stripe : stripe + 9] = trim
        if face < 4:
            texture[6:22, 5:-5] = (60, 45, 35)
        for x, y, width, height, grey in random.integers((2, 22, 3, 2, 0), (54, 58, 9, 6, 256), (7, 5)):
            texture[y : y + height, x : x + width] = grey
        faces.append(texture)
    return faces


def _view(faces: list[np.ndarray], sizes: np.ndarray, camera: int, random: np.random.Generator) -> np.ndarray:
    yaw, pitch = camera * 2 * np.pi / _CAMERAS + random.normal(0.5, 0.25), random.uniform(0.25, 0.45)
    towards = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    right = np.array([-np.sin(yaw), np.cos(yaw), 0])
    corners = (_FACES * sizes) @ np.stack([right, np.cross(right, towards)]).T
    corners = _SIZE * (
        0.5 + random.uniform(0.4, 0.5) * corners / np.abs(corners).max((0, 1)) + random.normal(0, 0.02, 2)
    )
    image = cv2.resize(random.integers(70, 150, (4, 4, 3), np.uint8), (_SIZE, _SIZE))
    square = np.array([(0, 0), (_TEXTURE, 0), (_TEXTURE, _TEXTURE)], np.float32)
    for texture, quad, facing in zip(faces, corners, _FACES.mean(1) @ towards, strict=True):
        if facing > 0.02:
            warp, shaded = (
                cv2.getAffineTransform(square, quad[:3].astype(np.float32)),
                (texture * (0.7 + 0.3 * facing)).astype(np.uint8),
            )
            cv2.warpAffine(shaded, warp, (_SIZE, _SIZE), image, borderMode=cv2.BORDER_TRANSPARENT)
    tint = np.random.default_rng(camera).uniform(0.75, 1.2, 3) * random.uniform(0.85, 1.15)
    return (image * tint + random.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)


def write_veri(root: Path, train: int = 120, test: int = 40, shots: int = 2) -> None:
    """So many vans, each with so many shots from every camera. A test van's first shots are queries too."""
    for folder in VeRiDataset.PARTS.values():
        (root / folder).mkdir(parents=True)
    for identity in tqdm(range(1, train + test + 1), "Painting vans", disable=None):
        random = np.random.default_rng(identity)
        faces, sizes = _paint(random), random.uniform((1.7, 0.8, 0.7), (2.4, 1.0, 1.1))
        for camera, shot in np.ndindex(_CAMERAS, shots):
            content = cv2.imencode(".jpg", _view(faces, sizes, camera, random))[1]
            for folder in ["image_train"] if identity <= train else ["image_test", "image_query"][: 1 + (shot == 0)]:
                content.tofile(root / folder / f"{identity:04d}_c{camera + 1:03d}_{shot:08d}_0.jpg")


class SyntheticVeRiDataset(VeRiDataset):
    """Paints the images into `data_root` if that folder is absent or empty, then reads it as VeRi-776."""

    def read(self, part: str) -> list[LabelledImage]:
        generate_once(self.root, write_veri)
        return super().read(part)
