"""Refining the viewpoints in any detector's KITTI result files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from mmengine.logging import print_log

from ..files import list_files, write_text
from ..kitti import Objects, read_objects
from ..kitti.folder import split_frames
from ..kitti.objects import NO_ANGLE, frame_names, read_object_words
from ..readers.tables import as_text, write_table
from .options import SceneOptions
from .scene import Estimates, Scene, cross_fitted
from .scores import viewpoint_scores
from .sightings import FrameSet

_COLUMNS = ["frame", "line", "viewpoint", "elongation", "scene_elongation", "scene_confidence"]


class ResultFolder:
    def __init__(self, folder: Path, root: Path, subset: str = "training") -> None:
        self.files = list_files(folder, [".txt"])
        self.names = frame_names([file.stem for file in self.files], folder)
        self.objects, self.frames = read_objects(self.files, scored=True), FrameSet(root, self.names, subset)

    def write(self, estimates: Estimates, out_dir: Path) -> None:
        """The files again in `data/`, in which no value changes but refined alphas, and the rest in a table."""
        rows = iter(range(len(self.objects)))
        with write_table(out_dir / "viewpoints.csv", _COLUMNS) as table:
            for file, name in zip(self.files, self.names, strict=True):
                lines = read_object_words(file)
                for number, words in enumerate(lines, 1):
                    if words:
                        row = next(rows)
                        if estimates.alphas[row] != self.objects.alphas[row]:
                            words[3] = f"{estimates.alphas[row]:.4f}"
                        table.writerow([as_text(name), number, *(f"{column[row]:.3g}" for column in estimates[1:5])])
                write_text(out_dir / "data" / file.name, "".join(" ".join(words) + "\n" for words in lines))


def with_alphas(objects: Objects, alphas: np.ndarray) -> Objects:
    return replace(objects, values=np.column_stack([objects.values[:, :2], alphas, objects.values[:, 3:]]))


def refine_results(
    results: Path,
    root: Path,
    out_dir: Path,
    options: SceneOptions,
    train_split: str = "train",
    classes: Sequence[str] | None = None,
    subset: str = "training",
    held_out: Path | None = None,
) -> dict[str, tuple[float, float]]:
    """Gives the scores before and after, if the frames have labels.

    Args:
        root: KITTI's folder.
        train_split: The frames whose labels the scene learns.
        classes: By default, all the types in the results.
        subset: The folder of the results' frames, 'training' or 'testing'.
        held_out: The same detector's results on other, labelled frames, for fitting the fusion. Without them, each
            half of the results' drives is refined by a fit on the other half.
    """
    if (out_dir / "data").resolve() in (results.resolve(), held_out and held_out.resolve()):
        raise ValueError(f"{out_dir / 'data'} would overwrite the results. Choose another --out-dir.")
    own = ResultFolder(results, root, subset)
    if stale := {file.name for file in (out_dir / "data").glob("*.txt")} - {file.name for file in own.files}:
        raise ValueError(f"{out_dir / 'data'} holds other frames, such as {min(stale)}. Choose another --out-dir.")
    if unknown := [name for name in classes or () if not own.objects.named(name).any()]:
        raise ValueError(f"No result is a {', '.join(unknown)}")
    classes = classes or list({name.lower(): name for name in sorted(set(own.objects.names.tolist()))}.values())
    truth, found = (
        FrameSet(root, split_frames(root, train_split)).sightings(classes),
        own.frames.sightings(classes, own.objects),
    )
    if len(found) and not (truth.labels >= 0).any():
        raise ValueError(f"No label of {train_split} is one of {', '.join(classes)}")

    def report(scene: Scene) -> None:
        print_log("; ".join(f"{name}: {scene.describe(label)}" for label, name in enumerate(classes)))

    if held_out:
        other = ResultFolder(held_out, root)
        fitting = other.frames.sightings(classes, other.objects)
        if np.isin(fitting.drives, found.drives).any():
            raise ValueError(
                f"{held_out} shares drives with the results, whose scores would be too good. Leave it out."
            )
        report(scene := Scene(truth, fitting, options))
        estimates = scene(found)
    elif own.frames.truth is None and options.fusion != "none" and (own.objects.alphas != NO_ANGLE).any():
        raise ValueError("These frames have no labels. Name the detector's results on labelled ones with --held-out.")
    else:
        estimates = cross_fitted(truth, found, options, report)
    own.write(estimates, out_dir)
    if own.frames.truth is None or not len(found):
        return {}
    before = viewpoint_scores(own.frames.truth, own.objects, np.full(len(found), -1), classes, options.bins)
    refined = with_alphas(own.objects, estimates.alphas)
    after = viewpoint_scores(own.frames.truth, refined, estimates.scene_elongations, classes, options.bins, out_dir)
    return {name: (before.get(name, np.nan), value) for name, value in after.items()}
