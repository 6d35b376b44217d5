"""Labelled images, from a folder or from a list of `path identity [camera]` lines."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..files import read_text
from ..image_files import IMAGE_SUFFIXES, find_images

_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
# A path ends at its suffix, so it may hold spaces and commas. The separator is whichever follows it.
_LINE = re.compile(rf'"?(?P<path>.+?(?:{_SUFFIX}))"?(?: *(?P<separator>[,;\t])| +|$)(?P<rest>.*)', re.IGNORECASE)
_HEADER = re.compile(r"\W*(path|image|file|name)\w*\W+(id|identity|label|pid|\w+_id)(\W+cam\w*)?\W*", re.IGNORECASE)


class LabelledImage(NamedTuple):
    path: Path
    identity: str
    camera: str | None


def _label(text: str) -> str:
    """Numbers lose their leading zeros, as they do in a spreadsheet."""
    text = text.strip().strip('"').strip()
    return str(int(text)) if re.fullmatch(r"-?[0-9]{1,30}", text) else text


def _by_name(path: Path, name: str, pattern: re.Pattern[str]) -> LabelledImage:
    if not (found := pattern.search(name)):
        raise ValueError(f"{path}: expected a name that fits the dataset's pattern {pattern.pattern}, got {name}")
    labels = found.groupdict()
    return LabelledImage(path, _label(labels.get("identity") or ""), labels.get("camera") and _label(labels["camera"]))


def read_folder(folder: Path, pattern: re.Pattern[str]) -> list[LabelledImage]:
    """`pattern` finds the groups `identity` and perhaps `camera` in each path within the folder."""
    return [_by_name(path, path.relative_to(folder).as_posix(), pattern) for path in find_images(folder)]


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    lines = enumerate(read_text(path, limit_mb=256).splitlines(), 1)
    return ((number, line.strip()) for number, line in lines if line.strip(" \t,;"))


def read_list(
    path: Path, folder: Path, pattern: re.Pattern[str] | None = None, complete: Callable[[str], str] = str
) -> list[LabelledImage]:
    """Paths are relative to `folder`. What a line does not say comes from `pattern`.

    Args:
        complete: Rewrites each line first.
    """
    images = []
    for index, (number, line) in enumerate(numbered_lines(path)):
        if index == 0 and _HEADER.fullmatch(line):
            continue
        found = _LINE.fullmatch(complete(line))
        labels = [_label(text) for text in found["rest"].rstrip(" \t,;").split(found["separator"])] if found else []
        if found and len(labels) <= 2:
            name = found["path"].replace("\\", "/")
            named = _by_name(folder / name, name, pattern) if pattern else LabelledImage(folder / name, "", None)
            identity, camera, *_ = (*labels, "", "")
            images.append(LabelledImage(named.path, identity or named.identity, camera or named.camera))
        if not found or len(labels) > 2 or not images[-1].identity:
            raise ValueError(f"{path}, line {number}: expected `image identity [camera]`, got {line!r:.120}")
    return images
