"""Joining a detector's angle with the scene's cue. Both ways learn from detections that have found a label."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..geometry.angles import wrap
from .bins import elongation_count, mppe, viewpoint_of
from .cues import Cue, SceneCue, most_likely
from .density import KernelSums
from .sightings import Sightings, halves_by_drive

_ERROR_STEPS, _SCORE_LEVELS = 720, 3
_LEAST_MATCHES, _LEAST_DRIVES = 500, 10
_DOUBT, _MOST_SIMILARITY_LOST = 0.025, 5e-4


class PublishedFusion:
    """The poster's: the likeliest bin given (viewpoint, score, elongation, its confidence). It gives bins' middles."""

    def __init__(self, scene: SceneCue, found: Sightings) -> None:
        self.options, self.scores = scene.options, np.sort(found.scores)
        true = viewpoint_of(found.true_alphas, self.options.bins)
        self.counts = np.bincount(true, minlength=self.options.bins)
        self.density = KernelSums(self._responses(found, scene(found)), true, self.options.bins, found.drives)

    def _responses(self, found: Sightings, cue: Cue) -> np.ndarray:
        bins, ranks = self.options.bins, np.searchsorted(self.scores, found.scores) / len(self.scores)
        own, scenes = (
            2 * np.pi * viewpoint_of(found.alphas, bins) / bins,
            2 * np.pi * cue.elongations / elongation_count(bins),
        )
        responses = np.column_stack([np.cos(own), np.sin(own), ranks, np.cos(scenes), np.sin(scenes), cue.confidences])
        return responses / (0.2, 0.2, 0.3, 0.6, 0.6, 0.15)

    def __call__(self, found: Sightings, cue: Cue) -> np.ndarray:
        best, _ = most_likely(self.density(self._responses(found, cue), found.drives), self.counts, self.options.prior)
        return wrap(2 * np.pi * best / self.options.bins)


class Trust(NamedTuple):
    """Attributes:
    scene: From 0, where only the angles' overall frequencies count, to 1, where the box's cue replaces them.
    balance: From 0, which seeks the most right answers, to 1, which weighs all bins alike, as MPPE does.
    margin: Another bin must beat the detector's own by this factor.
    """

    scene: float
    balance: float
    margin: float


class GuardedFusion:
    """Bayes' rule on the detector's measured errors and the scene's chances. Where its bin stands, so does its angle.

    It takes the trust whose gain in MPPE is surest over resampled drives, and costs next to no orientation similarity.
    If no gain is sure, `trust` is None and it changes nothing.
    """

    CANDIDATES = tuple(Trust(*values) for values in product((0, 0.5, 1), (0, 0.5, 1), (1, 1.5, 3)))

    def __init__(self, scene: SceneCue, found: Sightings) -> None:
        self.bins, self.angles = scene.options.bins, scene.step_angles
        self.trust: Trust | None = None
        if len(found) < _LEAST_MATCHES or len(set(found.drives.tolist())) < _LEAST_DRIVES:
            return
        self.to_bins = np.eye(self.bins)[viewpoint_of(self.angles, self.bins)]
        self.frequencies = self._smoothed(scene.step_counts / scene.step_counts.sum())
        self.score_edges = np.quantile(found.scores, np.arange(1, _SCORE_LEVELS) / _SCORE_LEVELS)
        self.errors = self._error_tables(found)
        self.trust = self._choose(found, scene(found))

    def _smoothed(self, chances: np.ndarray) -> np.ndarray:
        """By 5 degrees, and with room for an angle that was never seen."""
        return gaussian_filter1d(chances, len(self.angles) / 72, mode="wrap") + 0.01 / len(self.angles)

    @staticmethod
    def _in_steps(angles: np.ndarray) -> np.ndarray:
        return np.rint(angles * _ERROR_STEPS / (2 * np.pi)).astype(int) % _ERROR_STEPS

    def _error_chances(self, errors: np.ndarray) -> np.ndarray:
        counts = np.bincount(self._in_steps(errors), minlength=_ERROR_STEPS) / len(errors)
        # The width comes from the errors of the axis, since front and back are a peak of their own.
        width = max(2, 0.5 * np.median(np.abs(wrap(2 * errors))) / 2 * _ERROR_STEPS / (2 * np.pi))
        narrow, wide = (gaussian_filter1d(counts, factor * width, mode="wrap") for factor in (1, 4))
        return 0.8 * narrow + 0.2 * wide + 1e-3 / _ERROR_STEPS

    def _error_tables(self, found: Sightings) -> np.ndarray:
        """One for each level of score, since weak detections err more."""
        errors, levels = wrap(found.true_alphas - found.alphas), np.searchsorted(self.score_edges, found.scores)
        parts = (errors[levels == level] if level in levels else errors for level in range(_SCORE_LEVELS))
        return np.array(list(map(self._error_chances, parts)))

    def _likelihoods(self, found: Sightings, tables: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Of each detection's angle (N, steps), were the true one at each step."""
        levels = np.searchsorted(self.score_edges, found.scores)
        return tables[which[:, None], levels[:, None], self._in_steps(self.angles - found.alphas[:, None])]

    def _posteriors(self, likelihoods: np.ndarray, cue: Cue, scene: float) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's weight (N, bins), and the mean angle within it."""
        chances = likelihoods * self.frequencies ** (1 - scene) * self._smoothed(cue.angles) ** scene
        sin, cos = (chances @ (self.to_bins * part(self.angles)[:, None]) for part in (np.sin, np.cos))
        return chances @ self.to_bins, np.arctan2(sin, cos)

    def _decide(self, alphas: np.ndarray, weights: np.ndarray, means: np.ndarray, trust: Trust) -> np.ndarray:
        rows, own = np.arange(len(alphas)), viewpoint_of(alphas, self.bins)
        weights = weights / (self.frequencies @ self.to_bins) ** trust.balance
        best = weights.argmax(1)
        return np.where(weights[rows, best] > trust.margin * weights[rows, own], means[rows, best], alphas)

    def _choose(self, found: Sightings, cue: Cue) -> Trust | None:
        # Each half of the drives is judged by the other's errors, since a table remembers its own.
        halves = halves_by_drive(found.drives)
        tables = np.stack([self._error_tables(found[halves != half]) for half in (0, 1)])
        likelihoods = self._likelihoods(found, tables, halves)
        posteriors = {share: self._posteriors(likelihoods, cue, share) for share in {t.scene for t in self.CANDIDATES}}
        true, (drives, drive) = viewpoint_of(found.true_alphas, self.bins), np.unique(found.drives, return_inverse=True)
        draws = np.random.default_rng(0).exponential(size=(200, len(drives)))

        def resampled(weights: np.ndarray | None) -> np.ndarray:
            sums = np.bincount(drive * self.bins + true, weights, len(drives) * self.bins)
            return draws @ sums.reshape(-1, self.bins)

        totals, was_right = resampled(None), viewpoint_of(found.alphas, self.bins) == true
        chosen, surest = None, 0.0
        for trust in self.CANDIDATES:
            alphas = np.where(cue.usable, self._decide(found.alphas, *posteriors[trust.scene], trust), found.alphas)
            gains = mppe(resampled(1.0 * (viewpoint_of(alphas, self.bins) == true) - was_right), totals)
            lost = resampled(np.cos(found.alphas - found.true_alphas) - np.cos(alphas - found.true_alphas)) / 2
            harmless = np.quantile(lost.sum(1) / totals.sum(1), 1 - _DOUBT) <= _MOST_SIMILARITY_LOST
            if harmless and (sure := np.quantile(gains, _DOUBT)) > surest:
                chosen, surest = trust, sure
        return chosen

    def __call__(self, found: Sightings, cue: Cue) -> np.ndarray:
        if self.trust is None:
            return found.alphas
        likelihoods = self._likelihoods(found, self.errors[None], np.zeros(len(found), int))
        return self._decide(found.alphas, *self._posteriors(likelihoods, cue, self.trust.scene), self.trust)
