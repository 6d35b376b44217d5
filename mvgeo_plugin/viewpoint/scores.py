"""AP, AOS and MPPE of detections with viewpoints, and their confusion plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..files import save_figure
from ..kitti import Objects, score_objects
from ..kitti.curves import LEVELS
from ..kitti.objects import NO_ANGLE
from ..kitti.scores import official_classes
from .bins import confusion, elongation_count, elongation_of, mppe, viewpoint_of
from .sightings import match_to_truth


def _plot(matrices: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure((4.4 * len(matrices), 4.2), layout="constrained")
    for panel, (title, counts) in zip(
        figure.subplots(1, len(matrices), squeeze=False)[0], matrices.items(), strict=True
    ):
        shares = counts / counts.sum(1, keepdims=True).clip(min=1)
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        panel.set(title=title.replace("_", " "), xlabel="found", ylabel="true (objects)")
        if len(counts) <= 16:
            panel.set(xticks=range(len(counts)), yticks=range(len(counts)))
            panel.set_yticklabels([f"{index} ({total})" for index, total in enumerate(counts.sum(1))])
            for row, column in np.argwhere(shares >= 0.005):
                colour = "white" if shares[row, column] > 0.6 else "black"
                panel.text(column, row, f"{100 * shares[row, column]:.0f}", ha="center", va="center", color=colour)
    save_figure(figure, path)


def viewpoint_scores(
    truth: Objects,
    found: Objects,
    scene_elongations: np.ndarray,
    classes: Sequence[str],
    bins: int,
    plot_dir: Path | None = None,
) -> dict[str, float]:
    """KITTI's AP and AOS, and keys such as `Car/viewpoint_MPPE/all`, in percent.

    MPPE is over the labels with an alpha that a detection has found at an IoU above 0.5: `all`, or KITTI's `easy` ones.
    """
    official = official_classes(classes)
    scores, matches = score_objects(truth, found, official, ["AP"]) if official else {}, match_to_truth(truth, found)
    rows = np.flatnonzero(np.append(truth.alphas, NO_ANGLE)[matches] != NO_ANGLE)
    labels, alphas = truth[matches[rows]], found.alphas[rows]
    easy = LEVELS["easy"].admits(labels)
    true_elongations, half = elongation_of(labels.alphas, bins), elongation_count(bins)
    tasks = {
        "viewpoint": (viewpoint_of(labels.alphas, bins), viewpoint_of(alphas, bins), bins),
        "elongation": (
            true_elongations,
            np.where(alphas == NO_ANGLE, scene_elongations[rows], elongation_of(alphas, bins)),
            half,
        ),
        "scene_elongation": (true_elongations, scene_elongations[rows], half),
    }
    for index, name in enumerate(classes):
        matrices = {}
        for task, (true, answers, count) in tasks.items():
            for level, within in (("easy", easy), ("all", True)):
                if (kept := labels.named(name) & (answers >= 0) & within).any():
                    matrices[task] = counts = confusion(true[kept], answers[kept], count)
                    scores[f"{name}/{task}_MPPE/{level}"] = 100 * float(mppe(counts.diagonal(), counts.sum(1)))
        if plot_dir and matrices:
            _plot(matrices, plot_dir / f"confusion_{name if name.isidentifier() else index}.png")
    return scores
