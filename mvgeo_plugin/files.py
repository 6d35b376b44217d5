"""Reading users' text files, and writing files that a crash cannot leave half-written."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeVar
from uuid import uuid4

import yaml

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathLike = str | os.PathLike[str]
_MAX_YAML_VALUES = 10**6
_Item = TypeVar("_Item")


def as_list(paths: PathLike | Sequence[_Item]) -> list[PathLike | _Item]:
    """For arguments that take one path or several."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Puts the file or key in front of a ValueError's message."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


@contextmanager
def open_text(path: Path, limit_mb: int) -> Iterator[TextIO]:
    """Opens a UTF-8 file of at most `limit_mb` megabytes."""
    if (size := path.stat().st_size / 2**20) > limit_mb:
        raise ValueError(f"{path}: a file of this kind may have at most {limit_mb} MB, and this has {size:.1f}")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path, limit_mb: int) -> str:
    with open_text(path, limit_mb) as file:
        return file.read()


def once_each(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """Refuses a repeated key, of which JSON's and YAML's parsers would silently keep the last."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key!r} is given twice")
    return entries


def _once_in_lower_case(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return once_each([(key.lower(), value) for key, value in pairs])


def parse_json(text: str, lower_keys: bool = False) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_once_in_lower_case if lower_keys else once_each)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON: {error if text.strip() else 'the file is empty'}") from None


def read_json(path: Path, limit_mb: int, lower_keys: bool = False) -> Any:
    text = read_text(path, limit_mb)
    with naming(path):
        return parse_json(text, lower_keys)


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return once_each([(str(key), value) for key, value in self.construct_pairs(node, deep)])


def _expanded_size(node: yaml.Node, sizes: dict[int, int]) -> int:
    if id(node) not in sizes:
        items = [] if isinstance(node, yaml.ScalarNode) else node.value
        children = chain.from_iterable(items) if isinstance(node, yaml.MappingNode) else items
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]


def parse_yaml(text: str) -> Any:
    """Plain YAML, with every value left as text, since YAML's own rules read 0100 as 64."""
    # Text copied from a web page is laid out with no-break spaces, which YAML would take as part of a key.
    text = re.sub(r"(?m)(?:^|(?<=[:,-]))[ \xa0]+", lambda spaces: " " * len(spaces[0]), text)
    try:
        loader = _TextLoader(text)
        root = loader.get_single_node()
        # A few lines of aliases can stand for gigabytes.
        if root and _expanded_size(root, {}) > _MAX_YAML_VALUES:
            raise ValueError(f"it holds over {_MAX_YAML_VALUES} values, counting what its aliases repeat")
        return root and loader.construct_document(root)
    except (yaml.YAMLError, RecursionError) as error:
        advice = "\nIndent with spaces, not tabs." if r"character '\t'" in str(error) else ""
        raise ValueError(f"not valid YAML: {error}{advice}") from None


def natural_key(name: str) -> list[str | int]:
    """A sort key that puts 'C2' before 'C10'."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())]


def list_files(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    """The folder's visible files with one of these suffixes, in any letter case, in natural order."""
    wanted = set(suffixes)
    files = (file for file in folder.iterdir() if file.suffix.lower() in wanted and file.name[0] != ".")
    return sorted(files, key=lambda file: natural_key(file.stem))


def list_folders(parent: Path) -> list[Path]:
    """The visible subfolders in natural order, without the one that macOS adds to archives."""
    folders = (path for path in parent.glob("[!.]*") if path.is_dir() and not path.name.startswith("__MACOSX"))
    return sorted(folders, key=lambda path: natural_key(path.name))


@contextmanager
def atomic_path(path: PathLike, shared: bool = False, durable: bool = False) -> Iterator[Path]:
    """Yields a path to write to, which replaces `path` once the block has succeeded.

    Args:
        shared: Whether others may be writing the same file.
        durable: Whether to wait for the disk, so that it survives a power cut too. That takes milliseconds.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    # Otherwise a fixed name, so that the next attempt overwrites what a killed one left.
    partial = target.with_name(f".{target.name}{uuid4().hex if shared else ''}.partial")
    try:
        yield partial
        if durable:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1))


def save_figure(figure: "Figure", path: Path, dpi: int | None = None) -> None:
    """In the format that the suffix names, or else as PNG."""
    with atomic_path(path) as partial:
        figure.savefig(partial, format=path.suffix[1:] or "png", dpi=dpi)
