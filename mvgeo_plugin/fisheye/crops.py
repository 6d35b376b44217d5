"""Rotated boxes, as (centre x, centre y, width, height, degrees clockwise on the screen), and their upright crops."""

import cv2
import numpy as np

from ..geometry import Camera


def box_axes(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whole width and height of boxes (N, 5) as vectors (N, 2). At 0 degrees they point right and down."""
    angles = np.radians(boxes[:, 4])
    cos, sin = np.cos(angles), np.sin(angles)
    return np.column_stack([cos, sin]) * boxes[:, 2:3], np.column_stack([-sin, cos]) * boxes[:, 3:4]


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """(N, 4, 2), in order round each box."""
    signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
    return boxes[:, None, :2] + signs @ np.stack(box_axes(boxes), 1)


def downward(camera: Camera, centres: np.ndarray) -> np.ndarray:
    """The direction (N, 2) in the image from a head to its feet, at these pixels. 0 where there is none."""
    rays, _ = camera.lift(centres)
    points = camera.centre.numpy() + rays
    (here, below), valid = camera.project(np.stack([points, points - (0, 0, 1e-4)]))
    return (below - here) * valid.all(0)[:, None]


def upright_crops(image: np.ndarray, camera: Camera, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(N, height, width, 3), for a `size` of (width, height).

    A box does not say at which side the head is, so each is given the quarter turn that puts the feet lowest.
    """
    if not (boxes[:, 2:4] > 0).all():
        raise ValueError("Appearance needs each box's width and height")
    across, along = box_axes(boxes)
    rights, downs = np.stack([across, along, -across, -along], 1), np.stack([along, -across, -along, across], 1)
    fits = (downs / np.linalg.norm(downs, axis=-1, keepdims=True) * downward(camera, boxes[:, :2])[:, None]).sum(-1)
    crops = np.empty((len(boxes), size[1], size[0], 3), np.uint8)
    for index, turn in enumerate(fits.argmax(1)):
        # A large box is sampled finely and then averaged, so that stripes do not alias.
        steps = np.stack([rights[index, turn], downs[index, turn]], 1) / size
        finer = int(np.clip(np.linalg.norm(steps, axis=0).max().round(), 1, 8))
        sampled = np.multiply(size, finer)
        transform = np.column_stack([steps / finer, boxes[index, :2] - steps / finer @ (sampled - 1) / 2])
        crop = cv2.warpAffine(image, transform, sampled.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        crops[index] = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
    return crops
