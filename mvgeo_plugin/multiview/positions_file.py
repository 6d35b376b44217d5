"""People's positions as CSV or JSON. docs/own_rig.md has the formats."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..files import PathLike, atomic_path, read_json, read_text
from ..geometry.calibration import metres_per
from ..image_files import IMAGE_SUFFIXES
from .images import frame_number
from .scene import People

_LIMIT_MB = 256
_HEADER_WITHIN = 20
_COLUMN = re.compile(r"(frame)(?:[ _-]?(?:id|no|number|index))?|([xy])(?:[ _]*[(\[]?(m|cm|mm)[)\]]?)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class _Row(NamedTuple):
    """Where a message should point, and the values as written. x and y are None in a frame with nobody."""

    place: str
    frame: Any
    x: Any
    y: Any


def _columns(names: Sequence[str]) -> dict[str, tuple[int, str | None]] | None:
    """The index of `frame`, `x` and `y` with any unit in the name, if these names are a header."""
    matches = [(index, _COLUMN.fullmatch(name.strip().lower())) for index, name in enumerate(names)]
    found = [(match[1] or match[2], (index, match[3])) for index, match in matches if match]
    if len(dict(found)) < 3:
        return None
    if len(found) > 3:
        raise ValueError(f"frame, x and y must each be named once, got {list(names)}")
    return dict(found)


def _cells(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True)


def _find_header(lines: Sequence[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in ",;\t| ":
            names = next(_cells([line], separator), [])
            if _columns(names):
                return index, separator, names
    raise ValueError("no header names the columns frame, x and y. Add one, such as `frame,x,y`.")


def _with_decimal_points(rows: list[_Row], separator: str) -> list[_Row]:
    """Reads a comma as the decimal mark, unless the file leaves open whether it groups thousands."""
    marked = [(row, value) for row in rows for value in (row.x, row.y) if value and ("," in value or "." in value)]
    commas = [(row, value) for row, value in marked if "," in value]
    # Semicolons come from countries where a point groups thousands.
    if separator == ";" and marked and not commas and all(_GROUPED.fullmatch(value) for _, value in marked):
        row, value = marked[0]
        raise ValueError(
            f"{row.place}: {value!r} could mean thousands. Save without grouping, or with commas between values."
        )
    if not commas:
        return rows
    if len(commas) < len(marked) or all(_GROUPED.fullmatch(value) for _, value in commas):
        row, value = commas[0]
        raise ValueError(
            f"{row.place}: the comma in {value!r} could mark decimals or thousands. Save the numbers with a decimal "
            "point and no grouping."
        )
    return [row._replace(x=row.x and row.x.replace(",", "."), y=row.y and row.y.replace(",", ".")) for row in rows]


def _csv_rows(text: str) -> tuple[list[_Row], list[str | None]]:
    lines = text.splitlines(keepends=True)
    start, separator, names = _find_header(lines)
    columns = _columns(names) or {}
    indices = [columns[name][0] for name in ("frame", "x", "y")]
    rows = []
    for number, record in enumerate(_cells(lines[start + 1 :], separator), start + 2):
        cells = [cell.strip() for cell in record]
        if not any(cells) or record == names or lines[number - 1].startswith(("# ", "##")):
            continue
        if any(cells[len(names) :]):
            raise ValueError(f"line {number} has more values than the header has names. Are decimals marked by commas?")
        frame, x, y = (cells[index] or None if index < len(cells) else None for index in indices)
        rows.append(_Row(f"line {number}", frame, x, y))
    return _with_decimal_points(rows, separator), [columns[axis][1] for axis in "xy"]


def _json_row(place: str, entry: Any, frame: Any = None) -> _Row:
    if isinstance(entry, list) and len(entry) == 2 and frame is not None:
        return _Row(place, frame, *entry)
    fields = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    if not fields.keys() >= {"x", "y"}:
        raise ValueError(f"{place}: expected an object with x and y, got {entry!r:.80}")
    return _Row(place, fields.get("frame", frame), fields["x"], fields["y"])


def _json_rows(document: Any) -> list[_Row]:
    if isinstance(document, list):
        return [_json_row(f"entry {index + 1}", entry) for index, entry in enumerate(document)]
    if not (isinstance(document, dict) and all(isinstance(people, list) for people in document.values())):
        raise ValueError('expected {"<frame>": [[x, y], ...], ...} or a list of {"frame", "x", "y"}')
    return [
        _json_row(f"frame {frame}", entry, frame)
        for frame, people in document.items()
        for entry in people or [[None, None]]
    ]


def _number(value: Any, row: _Row, what: str) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{row.place}: {what} must be a number, got {'nothing' if value is None else repr(value)}")
    return number


def _frame(row: _Row) -> int:
    if isinstance(row.frame, str) and row.frame.lower().endswith(IMAGE_SUFFIXES):
        return frame_number(Path(row.frame))
    number = _number(row.frame, row, "frame")
    if number < 0 or not number.is_integer():
        raise ValueError(f"{row.place}: frame must be a whole number from 0, got {row.frame!r}")
    digits, has_exponent, _ = str(row.frame).lower().partition("e")
    if has_exponent and number >= 10 ** max(6, sum(map(str.isdecimal, digits))):
        raise ValueError(f"{row.place}: frame {row.frame} has been rounded, as spreadsheets do. Save all its digits.")
    # Not through a float, which rounds a time stamp in nanoseconds.
    return int(row.frame) if str(row.frame).isdecimal() else int(number)


def read_positions(path: Path, unit: str = "m") -> dict[int, People]:
    """Each labelled frame's people, in metres. A unit in a column's name, as in `x_cm`, wins over `unit`."""
    is_json = path.suffix.lower() == ".json"
    content = read_json(path, _LIMIT_MB) if is_json else read_text(path, _LIMIT_MB)
    frames: dict[int, list[tuple[float, float]]] = {}
    try:
        rows, units = (_json_rows(content), [None, None]) if is_json else _csv_rows(content)
        for row in rows:
            people = frames.setdefault(_frame(row), [])
            if row.x is not None or row.y is not None:
                people.append((_number(row.x, row, "x"), _number(row.y, row, "y")))
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    scale = [metres_per(named or unit) for named in units]
    return {frame: People(np.array(people).reshape(-1, 2) * scale) for frame, people in sorted(frames.items())}


@contextmanager
def write_positions(path: PathLike) -> Iterator[Callable[[str, np.ndarray, np.ndarray], None]]:
    """Yields a function that adds a frame's name, positions (N, 2) in metres, and scores (N,) to a CSV file."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["frame", "x_m", "y_m", "score"])

        def write(frame: str, positions: np.ndarray, scores: np.ndarray) -> None:
            rows = [[frame, *(f"{value:.4f}" for value in row)] for row in np.column_stack([positions, scores])]
            # A frame with nobody keeps a row, to tell it from one that was not looked at.
            writer.writerows(rows or [[frame, "", "", ""]])

        yield write
