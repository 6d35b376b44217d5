"""Rotated rectangles as (x, y, length, width, angle): the length lies along `angle`, counter-clockwise from x."""

import numba
import numpy as np


@numba.njit(cache=True)
def _shared_area(first: np.ndarray, second: np.ndarray, polygon: np.ndarray, clipped: np.ndarray) -> float:
    """Clips the first rectangle by the second one's sides, in the second one's frame."""
    dx, dy = first[0] - second[0], first[1] - second[1]
    reach = np.hypot(first[2], first[3]) + np.hypot(second[2], second[3])
    if min(first[2], first[3], second[2], second[3]) <= 0 or 4 * (dx * dx + dy * dy) > reach * reach:
        return 0.0
    x, y = dx * np.cos(second[4]) + dy * np.sin(second[4]), dy * np.cos(second[4]) - dx * np.sin(second[4])
    cos, sin = np.cos(first[4] - second[4]), np.sin(first[4] - second[4])
    for corner in range(4):
        along, across = first[2] * (0.5 if corner % 3 == 0 else -0.5), first[3] * (0.5 if corner < 2 else -0.5)
        polygon[corner, 0], polygon[corner, 1] = x + along * cos - across * sin, y + along * sin + across * cos

    count = 4
    for side in range(4):
        axis, sign, kept = side % 2, 1.0 if side < 2 else -1.0, 0
        for index in range(count):
            start, end = polygon[index], polygon[(index + 1) % count]
            before, after = second[2 + axis] / 2 - sign * start[axis], second[2 + axis] / 2 - sign * end[axis]
            if before >= 0:
                clipped[kept, 0], clipped[kept, 1] = start[0], start[1]
                kept += 1
            if before * after < 0:
                for value in range(2):
                    clipped[kept, value] = start[value] + (end[value] - start[value]) * before / (before - after)
                kept += 1
        polygon, clipped, count = clipped, polygon, kept

    area = 0.0
    for index in range(count):
        start, end = polygon[index], polygon[(index + 1) % count]
        area += start[0] * end[1] - start[1] * end[0]
    return abs(area) / 2


@numba.njit(cache=True)
def _shared_areas(first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    # Eight corners at most, but rounding can add some.
    areas, scratch = np.empty(pairs.shape[1]), np.empty((2, 64, 2))
    for index in range(len(areas)):
        areas[index] = _shared_area(first[pairs[0, index]], second[pairs[1, index]], scratch[0], scratch[1])
    return areas


def shared_areas(first: np.ndarray, second: np.ndarray, pairs: np.ndarray | None = None) -> np.ndarray:
    """The areas that rectangles (N, 5) and (M, 5) share, as (N, M); or (P,), for pairs (2, P) of their indices."""
    first, second = np.ascontiguousarray(first, float), np.ascontiguousarray(second, float)
    wanted = np.indices((len(first), len(second))) if pairs is None else pairs
    return _shared_areas(first, second, np.ascontiguousarray(wanted).reshape(2, -1)).reshape(wanted.shape[1:])


@numba.njit(cache=True)
def _suppress(rectangles: np.ndarray, threshold: float, most: int) -> np.ndarray:
    kept, count, scratch = np.empty(min(most, len(rectangles)), np.int64), 0, np.empty((2, 64, 2))
    areas = rectangles[:, 2] * rectangles[:, 3]
    for index in range(len(rectangles)):
        if count == len(kept):
            break
        for better in kept[:count]:
            shared = _shared_area(rectangles[index], rectangles[better], scratch[0], scratch[1])
            if shared > threshold * (areas[index] + areas[better] - shared):
                break
        else:
            kept[count] = index
            count += 1
    return kept[:count]


def suppress(rectangles: np.ndarray, threshold: float, most: int) -> np.ndarray:
    """NMS on rectangles (N, 5), the best first: the indices of the first `most` with no kept one above this IoU."""
    return _suppress(np.ascontiguousarray(rectangles, float), float(threshold), most)


def rectangle_corners(rectangles: np.ndarray) -> np.ndarray:
    """(N, 4, 2), counter-clockwise from the front left."""
    x, y, length, width, angle = rectangles.T[..., None]
    along, across = length * (0.5, -0.5, -0.5, 0.5), width * (0.5, 0.5, -0.5, -0.5)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([x + along * cos - across * sin, y + along * sin + across * cos], -1)


def footprints(boxes: np.ndarray) -> np.ndarray:
    """The rectangles under 3D boxes (N, 7) of (x, y, z of the bottom, length, width, height, angle)."""
    return boxes[:, [0, 1, 3, 4, 6]]


def points_in_boxes(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Whether each of the 3D boxes (N, 7) holds each of the points (P, 3), as (N, P)."""
    x, y, z = np.ascontiguousarray(points[:, :3].T)
    inside = np.zeros((len(boxes), len(points)), bool)
    for row, (middle_x, middle_y, bottom, length, width, height, angle) in zip(inside, boxes[:, :7], strict=True):
        near = np.flatnonzero(np.abs(x - middle_x) <= (length + width) / 2)
        dx, dy, up = x[near] - middle_x, y[near] - middle_y, z[near] - bottom
        along, across = dx * np.cos(angle) + dy * np.sin(angle), dy * np.cos(angle) - dx * np.sin(angle)
        row[near] = (np.abs(along) <= length / 2) & (np.abs(across) <= width / 2) & (up >= 0) & (up <= height)
    return inside
