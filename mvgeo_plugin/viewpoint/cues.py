"""What the scene says of a box's angle, for one class."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import iqr

from .bins import elongation_count, elongation_of
from .density import KernelSums
from .options import SceneOptions
from .proposals import make_generator, match_proposals
from .sightings import Sightings


class Cue(NamedTuple):
    """Attributes:
    angles: (N, steps), the chance of each of `SceneCue.step_angles`.
    elongations: (N,), with their posteriors in `confidences`.
    proposals: (N, 5), the matched box and its alpha, or NaN.
    usable: (N,), False where a generator has no proposal that overlaps.
    """

    angles: np.ndarray
    elongations: np.ndarray
    confidences: np.ndarray
    proposals: np.ndarray
    usable: np.ndarray


def _middles_and_sizes(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (boxes[:, :2] + boxes[:, 2:4]) / 2, (boxes[:, 2:4] - boxes[:, :2]).clip(min=1)


def descriptors(boxes: np.ndarray, proposals: np.ndarray) -> np.ndarray:
    """The poster's (w'/w, h'/h, (x' - x)/w, (y' - y)/h), where a prime marks the proposal."""
    (middles, sizes), (their_middles, their_sizes) = map(_middles_and_sizes, (boxes, proposals))
    return np.hstack([their_sizes / sizes, (their_middles - middles) / sizes])


def box_geometry(seen: Sightings) -> np.ndarray:
    """Log aspect, log height, the middle's x and the bottom's y, in a camera of focal length 1."""
    focal, centre = seen.views[:, [0, 5]], seen.views[:, [2, 6]]
    middles, sizes = _middles_and_sizes(seen.boxes)
    width, height = np.log(sizes / focal).T
    return np.column_stack(
        [width - height, height, (np.column_stack([middles[:, 0], seen.boxes[:, 3]]) - centre) / focal]
    )


def most_likely(chances: np.ndarray, counts: np.ndarray, prior: str) -> tuple[np.ndarray, np.ndarray]:
    """From chances (N, K) that hold the classes' own frequencies: each row's best class, and its posterior."""
    posteriors = chances / counts.clip(min=1) if prior == "uniform" else chances
    return posteriors.argmax(1), posteriors.max(1) / posteriors.sum(1)


class SceneCue:
    """Learns from labels how a box's descriptor, or its plain geometry, goes with its angle."""

    def __init__(self, truth: Sightings, detections: Sightings, options: SceneOptions) -> None:
        self.options, classes = options, elongation_count(options.bins)
        self.generator = (
            None
            if options.generator == "geometry"
            else make_generator(options.generator, truth, detections, options.bins)
        )
        values, proposals = self._describe(truth)
        if (usable := ~np.isnan(values[:, 0])).any():
            truth, values, proposals = truth[usable], values[usable], proposals[usable]
        values = np.nan_to_num(values)
        self.middle, spread = np.median(values, 0), values.std(0)
        if self.generator:
            spread = np.minimum(spread, np.where((robust := iqr(values, 0) / 1.349) > 0, robust, np.inf))
        self.spread = np.where(spread > 0, spread, 1)

        # The default fusion needs the angle in fine steps, of which none lies in two bins or two elongations.
        unit = math.lcm(2 * options.bins, 4 * classes)
        steps = unit * math.ceil(120 / unit)
        self.step_angles = (np.arange(steps) + 0.5) * 2 * np.pi / steps
        groups = np.floor(truth.alphas * steps / (2 * np.pi)).astype(int) % steps
        if options.fusion != "guarded":
            self.step_angles, groups = np.arange(classes) * np.pi / classes, elongation_of(truth.alphas, options.bins)
        self.step_counts = np.bincount(groups, minlength=len(self.step_angles))
        self.to_elongations = np.eye(classes)[elongation_of(self.step_angles, options.bins)]
        self.density = KernelSums(self._scaled(values, proposals), groups, len(self.step_angles), truth.drives)

    def _describe(self, seen: Sightings) -> tuple[np.ndarray, np.ndarray]:
        if not self.generator:
            return box_geometry(seen), np.full((len(seen), 5), np.nan)
        proposals = match_proposals(self.generator, seen)
        return descriptors(seen.boxes, proposals), proposals

    def _scaled(self, values: np.ndarray, proposals: np.ndarray) -> np.ndarray:
        scaled = np.nan_to_num((values - self.middle) / self.spread).clip(-6, 6)
        if not self.generator:
            return scaled / (0.3 * self.options.bandwidth)
        axis = 2 * np.nan_to_num(proposals[:, 4])
        return np.column_stack([scaled / 0.7, np.cos(axis) / 0.35, np.sin(axis) / 0.35]) / self.options.bandwidth

    def __call__(self, seen: Sightings) -> Cue:
        values, proposals = self._describe(seen)
        angles = self.density(self._scaled(values, proposals), seen.drives)
        best = most_likely(angles @ self.to_elongations, self.step_counts @ self.to_elongations, self.options.prior)
        return Cue(angles, *best, proposals, ~np.isnan(values[:, 0]))
