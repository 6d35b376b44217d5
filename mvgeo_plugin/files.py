"""Reading users' text files, and writing files that a crash cannot leave half-written."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]


def read_text(path: Path, limit_mb: int) -> str:
    """The text of a UTF-8 file of at most `limit_mb` megabytes."""
    if path.stat().st_size > limit_mb * 2**20:
        raise ValueError(f"{path}: a file of this kind may have at most {limit_mb} MB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def read_json(path: Path, limit_mb: int) -> Any:
    try:
        return json.loads(read_text(path, limit_mb))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not valid JSON: {error}") from None


def natural_key(name: str) -> list[str | int]:
    """A sort key that puts 'C2' before 'C10'."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())]


def list_files(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    """The folder's visible files with one of these suffixes, in any letter case, in natural order."""
    wanted = set(suffixes)
    files = (file for file in folder.iterdir() if file.suffix.lower() in wanted and file.name[0] != ".")
    return sorted(files, key=lambda file: natural_key(file.stem))


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` once the block has succeeded."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next attempt overwrites what a killed one left.
    partial = target.with_name(f".{target.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
