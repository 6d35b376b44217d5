"""The poster's four ways to propose boxes without looking at the image, and the match of a box to them."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np

from ..geometry.angles import wrap
from ..kitti.calibration import NEAREST, project_solids
from .bins import elongation_count
from .sightings import Sightings

GENERATORS = ("ground_plane", "history_3d", "history_2d", "hypotheses")
_OF_NO_DRIVE = -2


class Proposals(NamedTuple):
    """Boxes (M, 4), their alphas, and the drives that they were seen in."""

    boxes: np.ndarray
    alphas: np.ndarray
    drives: np.ndarray


def project(solids: np.ndarray, drives: np.ndarray, view: np.ndarray) -> Proposals:
    """3D boxes (M, 7) in a label's order. Those that reach behind the camera or cover under 2 pixels are left out."""
    boxes, depths = project_solids(solids, view[:12].reshape(3, 4), view[12:])
    kept = (depths.min(1) > NEAREST) & (boxes[:, 2:] - boxes[:, :2] > 2).all(1)
    x, _, z, rotation = solids[:, 3:].T
    return Proposals(boxes[kept], wrap(rotation - np.arctan2(x, z))[kept], drives[kept])


def make_generator(name: str, truth: Sightings, detections: Sightings, bins: int) -> Callable[[np.ndarray], Proposals]:
    """A function from a view to its proposals, for one class. A history uses each of its objects once."""
    if name in ("history_2d", "hypotheses"):
        seen = truth if name == "history_2d" else detections
        return lambda view: Proposals(seen.boxes, seen.alphas, seen.drives)
    truth = truth[(truth.values[:, 7:10] > 0).all(1)]
    if not len(truth):
        raise ValueError(f"The generator {name} needs labels with 3D boxes.")
    solids, drives = truth.values[:, 7:14], truth.drives
    if name == "ground_plane":
        # A box that is turned by pi looks the same, so half a turn is enough.
        yaws = np.linspace(0, np.pi, 2 * elongation_count(bins), endpoint=False)
        x, z, yaw = (axis.ravel() for axis in np.meshgrid(np.arange(-30, 30.1, 0.5), np.arange(3, 70.1), yaws))
        usual = np.tile([*solids[:, :3].mean(0), np.median(solids[:, 4])], (len(x), 1))
        solids, drives = np.column_stack([usual[:, :3], x, usual[:, 3], z, yaw]), np.full(len(x), _OF_NO_DRIVE)
    cached = lru_cache(16)(lambda view: project(solids, drives, np.frombuffer(view)))
    return lambda view: cached(view.tobytes())


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _best_overlaps(boxes: np.ndarray, drives: np.ndarray, others: np.ndarray, other_drives: np.ndarray) -> np.ndarray:
    lefts, tops, rights, bottoms = others[0], others[1], others[2], others[3]
    best, overlaps, zero = np.full(len(boxes), -1), np.zeros(len(lefts), np.float32), np.float32(0)
    # Floats from 0 up are ordered like their bits, whose maximum vectorises.
    bits, areas = overlaps.view(np.int32), (rights - lefts) * (bottoms - tops)
    for index, (left, top, right, bottom) in enumerate(boxes):
        area, drive, most = (right - left) * (bottom - top), drives[index], np.int32(0)
        for other in range(len(lefts)):
            across = max(min(right, rights[other]) - max(left, lefts[other]), zero)
            shared = across * max(min(bottom, bottoms[other]) - max(top, tops[other]), zero)
            overlaps[other] = (
                shared / (area + areas[other] - shared) if shared > 0 and other_drives[other] != drive else zero
            )
        for other in range(len(bits)):
            most = max(most, bits[other])
        for other in range(len(bits) if most else 0):
            if bits[other] == most:
                best[index] = other
                break
    return best


def match_proposals(generator: Callable[[np.ndarray], Proposals], seen: Sightings) -> np.ndarray:
    """Each box's proposal of highest IoU from another drive, as (N, 5) with its alpha; NaN if none overlaps."""
    matched = np.full((len(seen), 5), np.nan)
    views, which = np.unique(seen.views, axis=0, return_inverse=True)
    for index, view in enumerate(views):
        rows, (boxes, alphas, drives) = np.flatnonzero(which.ravel() == index), generator(view)
        columns = np.ascontiguousarray(boxes.T, np.float32)
        best = _best_overlaps(seen.boxes[rows].astype(np.float32), seen.drives[rows], columns, drives)
        matched[rows[best >= 0]] = np.column_stack([boxes[best[best >= 0]], alphas[best[best >= 0]]])
    return matched
