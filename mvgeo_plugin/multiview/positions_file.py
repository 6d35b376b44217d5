"""People's positions as CSV or JSON. docs/own_rig.md has the formats."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, naming, read_json
from ..geometry.calibration import metres_per
from ..readers.tables import FRAME_COLUMN, FrameNames, Rows, as_text, open_table, parse_frame, write_table
from .scene import People

_LIMIT_MB = 256
_UNIT = r"(?:[ _]*[(\[]?(cm|mm|m)[)\]]?)?"
_COLUMNS = {"frame": FRAME_COLUMN, "x": f"x{_UNIT}", "y": f"y{_UNIT}"}


def _json_row(place: str, entry: Any, frame: Any = None) -> tuple[str, Any, Any, Any]:
    if isinstance(entry, list) and len(entry) == 2 and frame is not None:
        return place, frame, entry[0], entry[1]
    fields = entry if isinstance(entry, dict) else {}
    if not fields.keys() >= {"x", "y"}:
        raise ValueError(f"{place}: expected an object with x and y, got {entry!r:.80}")
    return place, fields.get("frame", frame), fields["x"], fields["y"]


def _json_rows(document: Any) -> Rows:
    if isinstance(document, list):
        rows = [_json_row(f"entry {index + 1}", entry) for index, entry in enumerate(document)]
    elif isinstance(document, dict) and all(isinstance(people, list) for people in document.values()):
        rows = [
            _json_row(f"frame {frame}", entry, frame)
            for frame, people in document.items()
            for entry in people or [[None, None]]
        ]
    else:
        raise ValueError('expected {"<frame>": [[x, y], ...], ...} or a list of {"frame", "x", "y"}')
    places, *cells = ([str("" if row[index] is None else row[index]) for row in rows] for index in range(4))
    return Rows(dict(zip(_COLUMNS, cells, strict=True)), places)


def _people(blocks: Iterable[Rows], unit: str) -> dict[int, People]:
    frames: dict[int, list[list[float]]] = {}
    names = FrameNames()
    for rows in blocks:
        present = rows.filled("x", "y")
        named = (re.findall(f"{axis}{_UNIT}", rows.header.get(axis, axis))[0] for axis in "xy")
        scale = [metres_per(name or unit) for name in named]
        numbers = rows.converted("frame", parse_frame)
        names.check(rows, numbers, np.zeros_like(numbers))
        positions = np.stack([rows.numbers(axis, present) for axis in "xy"], -1) * scale
        for frame, position, someone in zip(numbers.tolist(), positions.tolist(), present, strict=True):
            frames.setdefault(frame, []).extend([position] if someone else [])
    return {frame: People(np.array(people).reshape(-1, 2)) for frame, people in sorted(frames.items())}


def read_positions(path: Path, unit: str = "m") -> dict[int, People]:
    """Each labelled frame's people, in metres. A unit in a column's name, as in `x_cm`, wins over `unit`."""
    if path.suffix.lower() == ".json":
        document = read_json(path, _LIMIT_MB, lower_keys=True)
        with naming(path):
            return _people([_json_rows(document)] if document != [] else [], unit)
    with open_table(path, _COLUMNS, lambda found: len(found) == 3, ("x", "y"), "frame,x,y", _LIMIT_MB) as blocks:
        return _people(blocks, unit)


@contextmanager
def write_positions(path: PathLike) -> Iterator[Callable[[str, np.ndarray, np.ndarray], None]]:
    """Yields a function that adds a frame's name, positions (N, 2) in metres, and scores (N,) to a CSV file."""
    with write_table(path, ["frame", "x_m", "y_m", "score"]) as writer:

        def write(frame: str, positions: np.ndarray, scores: np.ndarray) -> None:
            rows = [
                [as_text(frame), *(f"{value:.4f}" for value in row)] for row in np.column_stack([positions, scores])
            ]
            # A frame with nobody keeps a row, to tell it from one that was not looked at.
            writer.writerows(rows or [[as_text(frame), "", "", ""]])

        yield write
