"""The files that OpenCV's FileStorage writes, plain YAML or JSON, and XML with its values in attributes."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2

from ..files import once_each, parse_json, parse_yaml, read_text


def _value(node: cv2.FileNode) -> Any:
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    if node.isMap():
        # Not `node.mat()`: OpenCV 4.11 misreads a matrix of doubles written as whole numbers, as Wildtrack's are.
        keys = node.keys()
        return once_each([(key, _value(node.getNode(key))) for key in keys])
    return node.string() if node.isString() else node.real()


def _attributes(root: ElementTree.Element) -> dict[str, str]:
    first: dict[tuple[str, str], str] = {}
    for element in root.iter():
        for key, value in element.items():
            if first.setdefault((element.tag, key), value) != value:
                raise ValueError(f"<{element.tag}> gives {key!r} twice. Keep one camera in each file.")
    return {key: value for (_, key), value in first.items()}


def _parse(text: str, suffix: str) -> Any:
    if suffix == ".xml" and "<opencv_storage" not in text:
        return _attributes(ElementTree.fromstring(text))
    # OpenCV knows its YAML by this line, which must come first and in capitals.
    text = re.sub(r"\A(\s*#.*\n)*\s*%YAML:", "%YAML:", text, flags=re.IGNORECASE)
    if suffix == ".xml" or "opencv-matrix" in text or text.startswith("%YAML:"):
        if suffix == ".xml" and not text.startswith("<?xml"):
            text = f'<?xml version="1.0"?>\n{text}'  # OpenCV knows the format by this line.
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return _value(storage.root())
    return parse_json(text) if suffix == ".json" else parse_yaml(text)


def read_storage(path: Path) -> Any:
    """A file's content as dictionaries, lists, numbers and text."""
    text = read_text(path, limit_mb=16).strip()
    if not text:
        raise ValueError(f"{path} is empty")
    try:
        return _parse(text + "\n", path.suffix.lower())
    except (cv2.error, SystemError, ElementTree.ParseError, ValueError) as error:
        # OpenCV's constructor wraps its parse errors in a SystemError.
        raise ValueError(f"{path}: cannot be parsed: {error.__cause__ or error}".strip()) from None
