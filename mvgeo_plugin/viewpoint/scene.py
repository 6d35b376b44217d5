"""The scene models of all classes: from detections to their angles and elongations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kitti.objects import NO_ANGLE
from .bins import elongation_of, viewpoint_of
from .cues import SceneCue
from .fusion import GuardedFusion, PublishedFusion
from .options import SceneOptions
from .sightings import Sightings, halves_by_drive


class Estimates(NamedTuple):
    """One row for each box. What is not known is -1, or -10 for an alpha.

    Attributes:
        elongations: Those of the alphas, or the scene's where there is no alpha.
        scene_elongations: The scene's own, with their posteriors in `scene_confidences`.
        proposals: (N, 5), the matched proposal's box and alpha, or NaN.
    """

    alphas: np.ndarray
    viewpoints: np.ndarray
    elongations: np.ndarray
    scene_elongations: np.ndarray
    scene_confidences: np.ndarray
    proposals: np.ndarray


class Scene:
    """Args:
    truth: Labelled objects. Those without an alpha are left out, and a class with none keeps its detector's angles.
    detections: The detector's results on labelled frames that it was not trained on.
    """

    def __init__(self, truth: Sightings, detections: Sightings, options: SceneOptions) -> None:
        self.options, truth = options, truth[(truth.labels >= 0) & (truth.alphas != NO_ANGLE)]
        self.cues: dict[int, SceneCue] = {}
        self.fusions: dict[int, GuardedFusion | PublishedFusion] = {}
        for label in np.unique(truth.labels).tolist():
            own = detections[detections.labels == label]
            self.cues[label] = cue = SceneCue(truth[truth.labels == label], own, options)
            matched = own[(own.alphas != NO_ANGLE) & (own.true_alphas != NO_ANGLE)]
            if options.fusion != "none" and len(matched):
                self.fusions[label] = (GuardedFusion if options.fusion == "guarded" else PublishedFusion)(cue, matched)

    def describe(self, label: int) -> str:
        fusion = self.fusions.get(label)
        if isinstance(fusion, PublishedFusion):
            return "angles are fused as published"
        return f"angles are refined with {fusion.trust}" if fusion and fusion.trust else "the detector's angles stand"

    def __call__(self, found: Sightings) -> Estimates:
        alphas, scenes, confidences = found.alphas.copy(), np.full(len(found), -1), np.zeros(len(found))
        proposals = np.full((len(found), 5), np.nan)
        for label, scene_cue in self.cues.items():
            if len(rows := np.flatnonzero(found.labels == label)):
                cue = scene_cue(own := found[rows])
                scenes[rows], confidences[rows], proposals[rows] = cue.elongations, cue.confidences, cue.proposals
                if label in self.fusions:
                    alphas[rows] = np.where(
                        cue.usable & (own.alphas != NO_ANGLE), self.fusions[label](own, cue), own.alphas
                    )
        elongations = np.where(alphas == NO_ANGLE, scenes, elongation_of(alphas, self.options.bins))
        return Estimates(alphas, viewpoint_of(alphas, self.options.bins), elongations, scenes, confidences, proposals)


def cross_fitted(
    truth: Sightings, found: Sightings, options: SceneOptions, report: Callable[[Scene], None] | None = None
) -> Estimates:
    """Refines labelled detections in two halves of their drives, each with a scene fitted on the other half."""
    halves = halves_by_drive(found.drives)
    parts, estimates = [np.flatnonzero(halves == half) for half in (0, 1)], []
    for own, other in (parts, parts[::-1]):
        scene = Scene(truth, found[other], options)
        estimates.append(scene(found[own]))
        if report:
            report(scene)
    order = np.concatenate(parts).argsort()
    return Estimates(*(np.concatenate(columns)[order] for columns in zip(*estimates, strict=True)))
