"""CSV files with a header, in the forms in which people and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, atomic_path, naming, open_text
from .cells import number_or_nan, refuse_rounded
from .frames import frame_number
from .images import IMAGE_SUFFIXES

FRAME_COLUMN = r"frame(?:[ _-]?(?:id|no|number|index))?"
CAMERA_COLUMN = r"cam(?:era)?(?:[ _-]?(?:id|name|no))?|view"
_HEADER_WITHIN = 20
_BLOCK = 8192
_GROUPED = re.compile(r"[+\N{MINUS SIGN}-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Rows:
    """Some rows of a table, as text.

    Attributes:
        columns: The cells of each column that was found. An empty one is ''.
        places: What messages call each row: a line's number, or any text.
        header: Each column's name as it is written, in lower case.
    """

    columns: dict[str, Sequence[str]]
    places: Sequence[int | str]
    header: Mapping[str, str] = field(default_factory=dict)

    def fault(self, row: int, cause: str) -> ValueError:
        place = self.places[row]
        return ValueError(f"{'line ' if isinstance(place, int) else ''}{place}: {cause}")

    def filled(self, *names: str) -> np.ndarray:
        """Whether each row has a value in any of these columns."""
        return np.any([list(map(bool, self.columns[name])) for name in names], 0)

    def numbers(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """A column's finite numbers. An empty cell gives NaN in a row that is not `needed`."""
        cells = self.columns[name]
        try:
            numbers = np.array(list(map(float, cells)))
        except ValueError:
            numbers = np.array(list(map(number_or_nan, cells)))
        if not (finite := np.isfinite(numbers)).all() and (bad := ~finite & (self.filled(name) | needed)).any():
            row = int(bad.argmax())
            raise self.fault(row, f"{name} must be a number, got {repr(cells[row]) if cells[row] else 'nothing'}")
        return numbers

    def converted(self, name: str, convert: Callable[[str], int]) -> np.ndarray:
        """A column with few distinct values, as whole numbers."""
        cells, known = self.columns[name], {}
        for cell in dict.fromkeys(cells):
            try:
                known[cell] = convert(cell)
            except ValueError as error:
                raise self.fault(cells.index(cell), str(error)) from None
        return np.array([known[cell] for cell in cells], np.int64)


def parse_frame(cell: str) -> int:
    """A frame's number, or the name of its image."""
    if cell.lower().endswith(IMAGE_SUFFIXES):
        if (frame := frame_number(Path(cell))) >= 2**63:
            raise ValueError(f"a frame's number may have at most 18 digits, got {cell!r}")
        return frame
    if not math.isfinite(number := number_or_nan(cell)):
        raise ValueError(f"frame must be a number, got {repr(cell) if cell else 'nothing'}")
    if not (0 <= number < 2**63 and number.is_integer()):
        raise ValueError(f"frame must be a whole number from 0, of at most 18 digits, got {cell!r}")
    refuse_rounded(cell, number, "frame")
    # Not through a float, which rounds a time stamp in nanoseconds.
    return int(cell) if cell.isdecimal() else int(number)


class FrameNames(dict[tuple[int, int], str]):
    """Refuses two names of one camera's images that end in one number, as times of day do."""

    def add(self, name: str, frame: int, camera: int = 0) -> None:
        if (first := self.setdefault((camera, frame), name)) != name:
            raise ValueError(f"{first!r} and {name!r} are both frame {frame}, the last number in each. Number them.")

    def check(self, rows: Rows, frames: np.ndarray, cameras: np.ndarray) -> None:
        cells = rows.columns["frame"]
        if any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in set(cells)):
            for row, (cell, frame, camera) in enumerate(zip(cells, frames.tolist(), cameras.tolist(), strict=True)):
                if cell.lower().endswith(IMAGE_SUFFIXES):
                    with naming(f"line {rows.places[row]}"):
                        self.add(cell, frame, camera)


def _records(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _names(lines: Sequence[str], separator: str) -> list[str]:
    """The cells of the first line."""
    # A unit in brackets belongs to the name before it, though a space parts them.
    line = re.sub(r" +(?=[(\[])", "", lines[0]) if separator == " " else lines[0]
    names = [name.strip() for name in next(_records([line], separator), [])]
    if separator == " " and names[:1] == ["#"]:
        # `numpy.savetxt` writes its header as a comment. If the rows are as wide, # heads their numbers.
        rows = (row for row in _records(lines[1:], separator) if row and not row[0].startswith("#"))
        return names if len(next(rows, [])) == len(names) else names[1:]
    return names


def _find_header(
    lines: Sequence[str], patterns: Mapping[str, str], suffices: Callable[[Collection[str]], bool], example: str
) -> tuple[int, str, list[str], dict[str, int]]:
    for number in range(1, len(lines) + 1):
        for separator in ",;\t| ":
            names = _names(lines[number - 1 :], separator)
            found = [
                (column, index)
                for index, name in enumerate(names)
                for column, pattern in patterns.items()
                if re.fullmatch(pattern, name.lower().lstrip("# "))
            ]
            if suffices(dict(found)):
                if len(dict(found)) < len(found):
                    raise ValueError(f"each column must be named once, got {[names[index] for _, index in found]}")
                return number, separator, names, dict(found)
    raise ValueError(f"no header names the columns. Add one, such as `{example}`.")


def _settle_decimals(rows: Rows, names: Sequence[str], separator: str, marks: set[str]) -> None:
    """Reads a comma as the decimal mark, unless the file leaves open whether it groups thousands.

    `marks` gathers those that earlier rows have shown to mark decimals.
    """
    text = "".join(chain.from_iterable(rows.columns[name] for name in names))
    used = {mark for mark in ".," if mark in text}
    if len(used | marks) == 1 and (marks or (used == {"."} and separator != ";")):
        marks |= used
    elif used:
        cells = [(row, cell) for name in names for row, cell in enumerate(rows.columns[name]) if used & set(cell)]
        if len(used | marks) > 1 or all(_GROUPED.fullmatch(cell) for _, cell in cells):
            row, cell = next((item for item in cells if "," in item[1]), cells[0])
            if "," in cell:
                cause = f"the comma in {cell!r} could mark decimals or thousands"
            else:
                # Semicolons come from countries where a point groups thousands.
                cause = f"the point in {cell!r} could mean thousands"
            raise rows.fault(row, f"{cause}. Save with commas between values, decimal points and no grouping.")
        marks |= used
    if "," in used:
        rows.columns.update({name: [cell.replace(",", ".") for cell in rows.columns[name]] for name in names})


def _refuse_open_quote(record: list[str], separator: str, width: int, number: int) -> None:
    """A stray quotation mark takes the rows below it into its cell, where nothing would miss them."""
    if any(line.count(separator) >= width - 1 for cell in record for line in cell.split("\n")[1:]):
        raise ValueError(f"line {number} opens a quotation mark that takes in the rows below. Close or remove it.")


def _data_blocks(
    lines: Iterable[str], separator: str, first: int, names: list[str]
) -> Iterator[tuple[list[int], list[str]]]:
    """Line numbers, and all cells in one list. A list for each row would keep the garbage collector busy."""
    width, heading, numbers, flat = len(names), names[0], [], []
    records, following = _records(lines, separator), first
    for record in records:
        number, following = following, first + records.line_num
        if following > number + 1:
            _refuse_open_quote(record, separator, width, number)
        # Most rows are full, and start with a number.
        if len(record) != width or not record[0].isdecimal():
            cells = [cell.strip() for cell in record]
            repeated = bool(cells) and cells[0].lstrip("\ufeff") == heading and cells[1:] == names[1:]
            if not any(cells) or repeated or f"{cells[0]} ".startswith(("# ", "##")):
                continue
            if any(cells[width:]):
                raise ValueError(
                    f"line {number} has more values than the header has names. Are decimals marked by commas?"
                )
            record = (cells + [""] * width)[:width]
        numbers.append(number)
        flat += record
        if len(numbers) == _BLOCK:
            yield numbers, flat
            numbers, flat = [], []
    if numbers:
        yield numbers, flat


@contextmanager
def open_table(
    path: Path,
    patterns: Mapping[str, str],
    suffices: Callable[[Collection[str]], bool],
    decimal: Collection[str],
    example: str,
    limit_mb: int,
) -> Iterator[Iterator[Rows]]:
    """Yields the rows in blocks. A ValueError inside gains the file's name.

    Args:
        patterns: For each wanted column, the names it may have, as a regular expression in lower case.
        suffices: Whether a line that names these columns is the header.
        decimal: The columns that hold decimal numbers.
        example: A header to suggest.
    """

    def blocks(lines: Iterator[str]) -> Iterator[Rows]:
        opening = list(islice(lines, _HEADER_WITHIN))
        start, separator, names, indices = _find_header(opening, patterns, suffices, example)
        header = {column: names[index].lower() for column, index in indices.items()}
        marks: set[str] = set()
        for places, flat in _data_blocks(chain(opening[start:], lines), separator, start + 1, names):
            cells = {name: list(map(str.strip, flat[index :: len(names)])) for name, index in indices.items()}
            rows = Rows(dict(cells), places, header)
            _settle_decimals(rows, [name for name in indices if name in decimal], separator, marks)
            yield rows

    with open_text(path, limit_mb) as file:
        try:
            yield blocks(file)
        except UnicodeDecodeError:
            raise
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}: {error}") from None


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


@contextmanager
def write_table(path: PathLike, header: Sequence[str]) -> Iterator[Any]:
    """Yields a CSV writer. The file appears once the block has succeeded."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        yield writer
