"""How much true and detected objects of the same frame overlap."""

import numpy as np

from ..geometry.boxes import footprints, shared_areas
from .objects import Objects

MAX_PAIRS = 10**8


def same_frame_pairs(truth: Objects, found: Objects) -> np.ndarray:
    """Indices (2, P) into both, ordered by the first and then by the second."""
    first, end = (np.searchsorted(found.frames, truth.frames, side) for side in ("left", "right"))
    counts = end - first
    if counts.sum() > MAX_PAIRS:
        raise ValueError(f"The frames hold over {MAX_PAIRS} pairs of a label and a detection. Keep fewer detections.")
    rows = np.repeat(np.arange(len(truth)), counts)
    return np.stack([rows, np.arange(len(rows)) + (first - (counts.cumsum() - counts))[rows]])


def _shared_length(low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray) -> np.ndarray:
    return (np.minimum(high, other_high) - np.maximum(low, other_low)).clip(min=0)


def shared_and_own(truth: Objects, found: Objects, pairs: np.ndarray, measure: str) -> tuple[np.ndarray, ...]:
    """Each pair's shared area or volume, the true object's and the detection's, for 'AP' (the image), 'BEV' or '3D'."""
    if measure == "AP":
        ours, theirs = truth.image_boxes[pairs[0]].T, found.image_boxes[pairs[1]].T
        shared = _shared_length(ours[:2], ours[2:], theirs[:2], theirs[2:]).prod(0)
        return shared, (ours[2:] - ours[:2]).prod(0), (theirs[2:] - theirs[:2]).prod(0)
    boxes = truth.upright_boxes, found.upright_boxes
    shared = shared_areas(footprints(boxes[0]), footprints(boxes[1]), pairs)
    if measure == "3D":
        spans = [(box[rows, 2], (box[:, 2] + box[:, 5])[rows]) for box, rows in zip(boxes, pairs, strict=True)]
        shared *= _shared_length(*spans[0], *spans[1])
    sides = slice(3, 6 if measure == "3D" else 5)
    return shared, boxes[0][:, sides].prod(1)[pairs[0]], boxes[1][:, sides].prod(1)[pairs[1]]


def overlapping_pairs(truth: Objects, found: Objects, measure: str, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The pairs (2, P) whose intersection over union exceeds `least`, and those values."""
    pairs = same_frame_pairs(truth, found)
    shared, true_size, found_size = shared_and_own(truth, found, pairs, measure)
    ratios = shared / np.where(shared > 0, true_size + found_size - shared, 1)
    return pairs[:, ratios > least], ratios[ratios > least]


def covered(regions: Objects, found: Objects, least: float) -> np.ndarray:
    """Whether more than the share `least` of each detection's image box lies in one of the regions."""
    pairs = same_frame_pairs(regions, found)
    shared, _, size = shared_and_own(regions, found, pairs, "AP")
    return np.isin(np.arange(len(found)), pairs[1, shared / np.where(shared > 0, size, 1) > least])
