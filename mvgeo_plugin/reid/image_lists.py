"""Labelled images, from a folder or from a list of `path identity [camera]` lines."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..files import read_text
from ..image_files import IMAGE_SUFFIXES, find_images

_PATH = rf".+?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})"
_COLUMNS = {
    "path": r"((image|img|file)?(path|name|file)|image|img)",
    "identity": r"(identity|label|pid|(person|vehicle|car|object)(id)?|id)",
    "camera": r"(camera|cam)(id)?",
}
_BLANKS = ("nan", "n/a", "na", "#n/a", "none", "null")


class LabelledImage(NamedTuple):
    path: Path
    identity: str
    camera: str | None


def _label(text: str | None) -> str:
    """Numbers are the same however a spreadsheet writes them: 7, 007 or 7.0."""
    text = "" if text is None or text.strip().lower() in _BLANKS else text.strip()
    return str(int(number[1])) if (number := re.fullmatch(r"(-?\d{1,30})(\.0*)?", text)) else text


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
    return [spaced[1], *(spaced[2] or "").split()] if spaced else line.split()


def _columns(header: Sequence[str], source: str) -> list[str]:
    words = [re.sub(r"[\W_]", "", cell).lower() for cell in header]
    names = [next((name for name, known in _COLUMNS.items() if re.fullmatch(known, word)), word) for word in words]
    # A column with no name is a row's number. An unknown one might be the camera, unless that is there.
    named = [name for name in names if (name in _COLUMNS if _COLUMNS.keys() <= set(names) else name)]
    if "path" not in named or len(set(named) & _COLUMNS.keys()) < len(named):
        raise ValueError(
            f"{source}: expected an image's line, or a header of path, identity and camera; got {header!r:.120}"
        )
    return names


def read_list(
    path: Path, folder: Path, pattern: re.Pattern[str] | None = None, complete: Callable[[str], str] = str
) -> list[LabelledImage]:
    """Paths are relative to `folder`. What a line does not say comes from `pattern`.

    Args:
        complete: Rewrites each line first.
    """
    numbered = enumerate(read_text(path, limit_mb=256).splitlines(), 1)
    lines = [(number, complete(line)) for number, line in numbered if line.strip(" \t,;")]
    first, columns, images = lines[0][1] if lines else "", list(_COLUMNS), []
    separator = _separator(first)
    if lines and not re.match(_PATH, first, re.IGNORECASE):
        columns = _columns(_cells(first, separator), f"{path}, line {lines.pop(0)[0]}")
    for number, line in lines:
        cells = _cells(line, separator) if len(line) < 10_000 else []
        row = dict(zip(columns, cells, strict=False))
        name = row.get("path", "").replace("\\", "/")
        sound = name.lower().endswith(IMAGE_SUFFIXES) and not any(cells[len(columns) :])
        named = _labels_in_name(folder / name, name, pattern) if pattern and sound else {}
        identity, camera = (_label(row.get(key)) or _label(named.get(key)) for key in ("identity", "camera"))
        if not (sound and identity):
            raise ValueError(f"{path}, line {number}: expected `image identity [camera]`, got {line!r:.120}")
        images.append(LabelledImage(folder / name, identity, camera or None))
    return images
