"""The files that OpenCV's FileStorage writes, and plain YAML or JSON with the same keys."""

import json
from pathlib import Path
from typing import Any

import cv2

from ..files import parse_yaml, read_text


def _value(node: cv2.FileNode) -> Any:
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    if node.isMap():
        # Not `node.mat()`: OpenCV 4.11 misreads a matrix of doubles written as whole numbers, as Wildtrack's are.
        keys = node.keys()
        return {key: _value(node.getNode(key)) for key in keys}
    return node.string() if node.isString() else node.real()


def _parse(text: str, suffix: str) -> Any:
    if suffix == ".xml" or "opencv-matrix" in text or text.startswith("%YAML:"):
        if suffix == ".xml" and not text.startswith("<?xml"):
            text = f'<?xml version="1.0"?>\n{text}'  # OpenCV knows the format by this line.
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return _value(storage.root())
    return json.loads(text) if suffix == ".json" else parse_yaml(text)


def read_storage(path: Path) -> dict[str, Any]:
    """A file's top-level entries. Matrices come as flat or nested lists."""
    text = read_text(path, limit_mb=16).strip()
    try:
        entries = _parse(text + "\n", path.suffix.lower())
    except (cv2.error, SystemError, ValueError) as error:
        # OpenCV's constructor wraps its parse errors in a SystemError.
        raise ValueError(f"{path}: cannot be parsed: {error.__cause__ or error}".strip()) from None
    if not isinstance(entries, dict):
        raise ValueError(f"{path}: expected named entries, such as camera_matrix")
    # OpenCV and ROS write a matrix as rows, cols and data.
    return {key: value.get("data", value) if isinstance(value, dict) else value for key, value in entries.items()}
