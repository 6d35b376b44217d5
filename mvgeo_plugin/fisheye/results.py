"""Writing who is who, and the count over time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..files import save_figure
from ..readers.tables import as_text, write_table
from .structures import Instant

_BOX_COLUMNS = ["frame", "camera", "cx", "cy", "width", "height", "angle", "person"]


def _plot_counts(path: Path, frames: np.ndarray, counts: np.ndarray) -> None:
    figure = Figure((8, 3), layout="constrained")
    axes = figure.subplots()
    # A long recording is averaged down to what the picture can show.
    starts = np.arange(0, len(frames), -(-len(frames) // 2000))
    means = np.add.reduceat(counts, starts) / np.diff([*starts, len(frames)])
    axes.step(frames[starts], means, where="post", marker="." if len(starts) < 100 else None)
    axes.set(xlabel="frame", ylabel="people", ylim=(0, means.max() + 1))
    save_figure(figure, path)


@contextmanager
def write_results(folder: Path, names: Sequence[str]) -> Iterator[Callable[[Sequence[Instant]], None]]:
    """Yields a function that adds matched instants to `identities.csv`, `people.csv`, `counts.csv` and `counts.png`."""
    cameras, series = np.array([as_text(name) for name in names], object), []
    with (
        write_table(folder / "identities.csv", _BOX_COLUMNS) as identities,
        write_table(folder / "people.csv", ["frame", "person", "x_m", "y_m"]) as people,
        write_table(folder / "counts.csv", ["frame", "people", *(f"boxes {name}" for name in names)]) as counts,
    ):

        def write(instants: Sequence[Instant]) -> None:
            matches = [instant.match for instant in instants if instant.match]
            frames, found = np.array([instant.frame for instant in instants]), [match.count for match in matches]
            sizes = np.diff([match.edges for match in matches])
            counts.writerows(np.column_stack([frames, found, sizes]).tolist())
            series.append(np.column_stack([frames, found]))

            boxes = np.concatenate([own for instant in instants for own in instant.boxes]).round(2).T.tolist()
            seen_by = np.repeat(np.tile(cameras, len(frames)), sizes.ravel())
            persons = np.concatenate([match.people for match in matches]).tolist()
            identities.writerows(zip(np.repeat(frames, sizes.sum(1)).tolist(), seen_by, *boxes, persons, strict=True))

            positions = np.concatenate([match.positions for match in matches]).round(3).T
            places = np.where(np.isnan(positions), None, positions).tolist()  # type: ignore[call-overload]
            numbers = [person for count in found for person in range(count)]
            people.writerows(zip(np.repeat(frames, found).tolist(), numbers, *places, strict=True))

        yield write
    _plot_counts(folder / "counts.png", *np.concatenate(series).T)
