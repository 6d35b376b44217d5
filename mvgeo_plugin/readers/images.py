"""Reading users' images."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from ..files import PathLike, as_list

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path, mode: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """By default (H, W, 3) in OpenCV's order: blue, green, red."""
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, mode) if content.size else None
    if image is None:
        raise ValueError(f"{path}: not an image, or damaged")
    return image


def find_images(folder: Path) -> list[Path]:
    """The visible image files in the folder and below it, links included, in order of their paths."""
    images, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # A link may lead back to a folder above it.
        real = Path(parent).resolve()
        fresh = real not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if fresh and not name.startswith((".", "__MACOSX")))
        images += [
            Path(parent, name)
            for name in sorted(names)
            if fresh and name[0] != "." and name.lower().endswith(IMAGE_SUFFIXES)
        ]
    return images


def image_paths(images: PathLike | Sequence[PathLike]) -> list[Path]:
    """Files as they are, and the images in folders."""
    given = [Path(path) for path in as_list(images)]
    files = [file for path in given for file in (find_images(path) if path.is_dir() else [path])]
    if not files:
        raise ValueError(f"No images in {', '.join(map(str, given))}")
    return files
