"""Reading users' images."""

from pathlib import Path

import cv2
import numpy as np

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_image(path: Path, mode: int = cv2.IMREAD_COLOR) -> np.ndarray:
    """By default (H, W, 3) in OpenCV's order: blue, green, red."""
    content = np.fromfile(path, np.uint8)
    image = cv2.imdecode(content, mode) if content.size else None
    if image is None:
        raise ValueError(f"{path}: not an image, or damaged")
    return image
