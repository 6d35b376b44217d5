"""Labelled images, from a folder or from a list of `path identity [camera]` lines."""

import csv
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..files import naming, read_text
from ..readers.cells import plain_label
from ..readers.images import IMAGE_SUFFIXES, find_images
from ..readers.words import holds_data

_PATH = rf".+?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
_COLUMNS = {
    "path": r"((image|img|file)?(path|name|file)|image|img)",
    "identity": r"(identity|label|pid|(person|vehicle|car|object)(id)?|id)",
    "camera": r"(camera|cam)(id)?",
}
_HEADER_WITHIN, _LONGEST_LINE = 20, 10_000


class LabelledImage(NamedTuple):
    path: Path
    identity: str
    camera: str | None


@lru_cache(4096)
def _label(text: str | None) -> str:
    return plain_label(text or "")


def _labels_in_name(path: Path, name: str, pattern: re.Pattern[str]) -> dict[str, str]:
    if not (found := pattern.search(name)):
        raise ValueError(f"{path}: expected a name that fits the dataset's pattern {pattern.pattern}, got {name}")
    return found.groupdict()


def read_folder(folder: Path, pattern: re.Pattern[str]) -> list[LabelledImage]:
    """`pattern` finds the groups `identity` and perhaps `camera` in each path within the folder."""
    named = (
        (path, _labels_in_name(path, path.relative_to(folder).as_posix(), pattern)) for path in find_images(folder)
    )
    return [
        LabelledImage(path, _label(labels["identity"]) or labels["identity"], _label(labels.get("camera")) or None)
        for path, labels in named
    ]


def _separator(first_line: str) -> str | None:
    """The one that follows a list's first path, or the one in its header; None for spaces."""
    after_path = re.match(rf'{_PATH}"?(?: *([,;\t])| |$)', first_line, re.IGNORECASE)
    found = after_path or re.search("([,;\t])", first_line)
    return found[1] if found else None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    # A path ends at its suffix, so it may hold spaces.
    spaced = re.fullmatch(rf'"?({_PATH})"?(\s.*)?', line.strip(), re.IGNORECASE)
    if not spaced:
        return line.split()
    return [spaced[1], *next(csv.reader([" ".join((spaced[2] or "").split())], delimiter=" "))]


def _columns(line: str) -> list[str] | None:
    """Those that this line names, if it is a header."""
    # A # before a space makes a comment of the header, and before a separator it heads the rows' numbers.
    line = re.sub(r"^ *#+ +", "", line)
    words = [re.sub(r"[\W_]", "", cell).lower() for cell in _cells(line, _separator(line))]
    names = [next((name for name, known in _COLUMNS.items() if re.fullmatch(known, word)), word) for word in words]
    # A column with no name is a row's number. An unknown one might be the camera, unless that is there.
    named = [name for name in names if (name in _COLUMNS if _COLUMNS.keys() <= set(names) else name)]
    return names if "path" in named and len(set(named) & _COLUMNS.keys()) == len(named) else None


def _layout(lines: Sequence[str], path: Path) -> tuple[list[str], str | None, int]:
    """The columns, the separator, and how many lines lie above the images'. A title is skipped only above a header."""
    columns, start, stray = None, 0, None
    opening = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in islice(opening, _HEADER_WITHIN):
        if holds_data(line) and re.match(_PATH, line, re.IGNORECASE):
            break
        # A comment that is just 'image' is no header.
        if (named := _columns(line)) and (holds_data(line) or "identity" in named):
            columns, start = named, number
        elif holds_data(line) and not stray:
            stray = number
    if stray and not columns:
        raise ValueError(
            f"{path}, line {stray}: expected an image's line, or a header of path, identity and camera; "
            f"got {lines[stray - 1]!r:.120}"
        )
    first = next(filter(holds_data, islice(lines, max(start - 1, 0), None)), "")
    return columns or list(_COLUMNS), _separator(first), start


def _image(
    line: str, cells: list[str], columns: list[str], folder: Path, pattern: re.Pattern[str] | None
) -> LabelledImage:
    row = dict(zip(columns, cells, strict=False))
    name = row.get("path", "").replace("\\", "/")
    sound = name.lower().endswith(IMAGE_SUFFIXES) and not any(cells[len(columns) :])
    named = _labels_in_name(folder / name, name, pattern) if pattern and sound else {}
    identity, camera = (_label(row.get(key)) or _label(named.get(key)) for key in ("identity", "camera"))
    if not (sound and identity):
        raise ValueError(f"expected `image identity [camera]`, got {line!r:.120}")
    return LabelledImage(folder / name, identity, camera or None)


def read_list(
    path: Path, folder: Path, pattern: re.Pattern[str] | None = None, complete: Callable[[str], str] = str
) -> list[LabelledImage]:
    """Paths are relative to `folder`. What a line does not say comes from `pattern`.

    Args:
        complete: Rewrites each line first.
    """
    # Lists that were joined keep their byte order marks, and repeat their header.
    lines = list(map(complete, read_text(path, limit_mb=256).replace("\ufeff", "").split("\n")))
    if len(longest := max(lines, key=len)) > _LONGEST_LINE:
        raise ValueError(f"{path}, line {lines.index(longest) + 1}: a line may have at most {_LONGEST_LINE} characters")
    columns, separator, start = _layout(lines, path)
    images, header = [], lines[start - 1] if start else None
    for number, line in enumerate(lines[start:], start + 1):
        if holds_data(line) and line != header:
            with naming(f"{path}, line {number}"):
                images.append(_image(line, _cells(line, separator), columns, folder, pattern))
    return images
