"""Text files without a header, whose lines hold a few words each, as KITTI's do."""

import csv
import re
from pathlib import Path

from ..files import read_text

_UNUSUAL = re.compile('[,;"#\ufeff\N{MINUS SIGN}]')
_NO_DATA = re.compile(r'[\s,;"]*$|\s*(?:#(?:[\s#]|$)|"?sep=)')
_SPACE_ALONE = re.compile(r"[^\s,]\s+[^\s,]")


def holds_data(line: str) -> bool:
    """Not so a comment, a spreadsheet's empty row, or the line that tells Excel the separator."""
    return not _NO_DATA.match(line)


def _words(line: str) -> list[str]:
    # Files that were joined keep their byte order marks.
    line = line.replace("\ufeff", "").replace("\N{MINUS SIGN}", "-")
    if not holds_data(line):
        return []
    line = " ".join(line.split())
    # Where spaces part the values, a comma is left in its word: it may mark decimals.
    separator = ";" if ";" in line else " " if _SPACE_ALONE.search(line) else ","
    cells = next(csv.reader([line.rstrip(",; ")], delimiter=separator, skipinitialspace=True))
    return [word for cell in cells for word in cell.split() or [""]]


def read_words(path: Path, limit_mb: int) -> list[list[str]]:
    """The words of every line, parted by spaces, tabs, commas or semicolons. A line without data has none."""
    text = read_text(path, limit_mb)
    try:
        return list(map(_words if _UNUSUAL.search(text) else str.split, text.splitlines()))
    except csv.Error as error:
        raise ValueError(f"{path}: {error}") from None


def comma_advice(words: list[str]) -> str:
    """The end of a message about a line whose numbers could not be read."""
    return ". Mark decimals with a point." if any(re.search(r"\d,\d", word) for word in words) else ""
