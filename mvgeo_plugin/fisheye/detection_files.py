"""Detections as a CSV of all cameras, or as a JSON of rotated boxes for each. docs/fisheye.md has the formats."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..files import naming, read_json
from ..geometry import Rig
from ..readers.cells import number_or_nan, plain_label, plain_name, warn_of_case_twins
from ..readers.tables import CAMERA_COLUMN, FRAME_COLUMN, FrameNames, Rows, open_table, parse_frame
from .structures import NAMED_IDS, Detections

_LIMIT_MB = 1024
_CENTRE = r"c_?{0}|{0}_?c|cent(?:re|er)[ _]?{0}|{0}[ _]?cent(?:re|er)"
_EDGE = r"(?:bb(?:ox)?_)?{}|{}[ _]?{}|{}"
_COLUMNS = {
    "frame": FRAME_COLUMN,
    "camera": CAMERA_COLUMN,
    "cx": _CENTRE.format("x"),
    "cy": _CENTRE.format("y"),
    "x": "x",
    "y": "y",
    "left": _EDGE.format("left", "x", "min", "x1"),
    "top": _EDGE.format("top", "y", "min", "y1"),
    "right": _EDGE.format("right", "x", "max", "x2"),
    "bottom": _EDGE.format("bottom", "y", "max", "y2"),
    "width": r"(?:bb(?:ox)?_)?w(?:idth)?",
    "height": r"(?:bb(?:ox)?_)?h(?:eight)?",
    "angle": r"angle(?:[ _]?\(?deg(?:rees)?\)?)?|degrees",
    "score": r"score|conf(?:idence)?",
    "person_id": r"person(?:[ _-]?id)?",
}
_DECIMAL = _COLUMNS.keys() - {"frame", "camera", "person_id"}


def _number_in(name: str) -> int | None:
    found = re.fullmatch(r"(?:c|cam|camera|view)?[ _-]*(\d+)(?:\.0)?", name.lower())
    return int(found[1]) if found else None


def camera_named(rig: Rig, name: str) -> int | None:
    """The index of the camera of this name in any letter case, or else of this number: 2, C2 and Camera_2 are one."""
    for key in (str, lambda text: plain_name(text).casefold(), _number_in):
        found = [index for index, camera in enumerate(rig) if key(name) is not None and key(camera.name) == key(name)]
        if len(found) == 1:
            return found[0]
    return None


def camera_index(rig: Rig, name: str) -> int:
    if (index := camera_named(rig, name)) is None:
        raise ValueError(f"camera {name!r} is not in the calibration, which has {[camera.name for camera in rig]}")
    return index


class _PersonIds(dict[str, int]):
    """Whole numbers stay, and other names get numbers above theirs."""

    def __init__(self) -> None:
        self.named: dict[str, int] = {}

    def __missing__(self, cell: str) -> int:
        name = plain_label(cell)
        if re.fullmatch(r"-?\d{1,15}", name):
            number = max(int(name), -1)
        else:
            number = self.named.setdefault(name, NAMED_IDS + len(self.named)) if name else -1
        return self.setdefault(cell, number)


def _suffices(columns: Collection[str]) -> bool:
    return any({"frame", "camera", *pair} <= set(columns) for pair in (("cx", "cy"), ("x", "y"), ("left", "top")))


def _boxes(rows: Rows) -> np.ndarray:
    named = rows.columns.keys()
    place = next(pair for pair in (("cx", "cy"), ("left", "top"), ("x", "y")) if named >= set(pair))
    present = rows.filled(*place)

    def numbers(*names: str) -> np.ndarray:
        return np.column_stack([rows.numbers(name, present) for name in names])

    has_size, has_corner = named >= {"width", "height"}, named >= {"right", "bottom"}
    if place[0] == "x" and (has_size or has_corner):
        raise ValueError("x and y could be a box's centre or its corner. Name them cx and cy, or left and top.")
    if place[0] == "left" and not (has_size or has_corner):
        raise ValueError("left and top need right and bottom, or width and height")
    boxes = np.zeros((len(present), 5))
    boxes[:, :2] = numbers(*place)
    if has_size or place[0] == "left":
        boxes[:, 2:4] = numbers("width", "height") if has_size else numbers("right", "bottom") - boxes[:, :2]
    if place[0] == "left":
        boxes[:, :2] += boxes[:, 2:4] / 2
    if "angle" in named:
        boxes[:, 4] = np.nan_to_num(rows.numbers("angle", False))
    if (negative := (boxes[:, 2:4] < 0).any(1)).any():
        raise rows.fault(int(negative.argmax()), "the box's width or height is negative")
    return boxes


def read_detections_csv(path: Path, rig: Rig, min_score: float = -math.inf) -> Detections:
    """A box below `min_score` becomes a row of NaN, so that its frame still counts."""
    parts, person_ids, names = [], _PersonIds(), FrameNames()
    with open_table(path, _COLUMNS, _suffices, _DECIMAL, "frame,camera,cx,cy", _LIMIT_MB) as blocks:
        for rows in blocks:
            frames, boxes = rows.converted("frame", parse_frame), _boxes(rows)
            cameras = rows.converted("camera", lambda name: camera_index(rig, name) if name else -1)
            if (nameless := (cameras < 0) & np.isfinite(boxes[:, 0])).any():
                raise rows.fault(int(nameless.argmax()), "the box has no camera")
            names.check(rows, frames, cameras)
            if "score" in rows.columns:
                boxes[rows.numbers("score", False) < min_score] = np.nan
            has_ids = "person_id" in rows.columns
            ids = rows.converted("person_id", person_ids.__getitem__) if has_ids else np.full(len(boxes), -1)
            parts.append(Detections(frames, cameras, boxes, ids))
    warn_of_case_twins(person_ids.named, path)
    return Detections.join(parts)


def _frame_of(name: Any) -> int:
    """The last number in an image's name or id."""
    if re.fullmatch(r"\d+\.\d+", str(name)):
        return parse_frame(str(name))
    numbers = re.findall(r"[0-9]+", re.sub(r"\.[a-zA-Z]\w*$", "", str(name)))
    if not numbers or len(numbers[-1].lstrip("0")) > 18:
        raise ValueError(f"the image {name!r} has no frame number of up to 18 digits in its name")
    return int(numbers[-1])


def _image_id(value: Any) -> str:
    """pandas writes the id 7 as 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _require_size(entry: dict[str, Any], size: tuple[int, int] | None) -> None:
    if size is None:
        return
    stated = entry.get("width", size[0]), entry.get("height", size[1])
    if stated != size and tuple(number_or_nan(str(side)) for side in stated) != size:
        raise ValueError(f"the image has {stated} pixels, but the camera is calibrated for {size}")


def _bbox(value: Any) -> list[float]:
    with suppress(TypeError, ValueError):
        box = list(map(float, value if isinstance(value, list) else ()))
        if len(box) == 5 and math.isfinite(sum(box)) and min(box[2:4]) >= 0:
            return box
    raise ValueError(f"bbox must be [cx, cy, width, height, degrees], got {value!r:.120}")


def _reaches(score: Any, min_score: float) -> bool:
    if score in (None, ""):
        return True
    if math.isnan(number := number_or_nan(str(score))):
        raise ValueError(f"score must be a number, got {score!r:.80}")
    return number >= min_score


def _read_json(path: Path, rig: Rig, camera: int, min_score: float, person_ids: _PersonIds) -> Detections:
    document = read_json(path, _LIMIT_MB // 4, lower_keys=True)
    listed = {"annotations": document} if isinstance(document, list) else document
    records, images = (listed.get("annotations"), listed.get("images", [])) if isinstance(listed, dict) else (None, [])
    if not all(isinstance(part, list) and all(isinstance(item, dict) for item in part) for part in (records, images)):
        raise ValueError(f"{path}: expected a list of boxes, or an object with `images` and `annotations`")
    assert records is not None
    frames, names, size = {}, FrameNames(), rig[camera].image_size
    for index, image in enumerate(images, 1):
        with naming(f"{path}, image {index}"):
            _require_size(image, size)
            name = str(image.get("file_name", image.get("id")))
            frames[_image_id(image.get("id"))] = frame = _frame_of(name)
            names.add(name, frame)
    empty, rows = list(frames.values()), []
    for index, record in enumerate(records, 1):
        try:
            name, box = _image_id(record["image_id"]), _bbox(record["bbox"])
            _require_size(record, size)
            if name not in frames:
                if images:
                    raise ValueError(f"image_id {name!r} is not among the `images`")
                frames[name] = _frame_of(name)
                names.add(name.lstrip("0"), frames[name])
            kept = _reaches(record.get("score"), min_score)
            rows.append((frames[name], box if kept else [np.nan] * 5, person_ids[str(record.get("person_id", ""))]))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path}, box {index}: {'no ' if isinstance(error, KeyError) else ''}{error}") from None
    rows += [(frame, [np.nan] * 5, -1) for frame in empty]
    numbers, boxes, ids = ([row[column] for row in rows] for column in range(3))
    column = partial(np.array, dtype=np.int64)
    return Detections(column(numbers), np.full(len(rows), camera), np.reshape(boxes, (-1, 5)), column(ids))


def read_rotated_boxes(files: Collection[tuple[str, Path]], rig: Rig, min_score: float = -math.inf) -> Detections:
    """The JSON files of some cameras, with their names: CEPDOF's COCO-like form, or a flat list as in FRIDA."""
    person_ids, paths = _PersonIds(), dict[int, Path]()
    for name, path in files:
        with naming(path):
            if (first := paths.setdefault(camera_index(rig, name), path)) != path:
                raise ValueError(f"{first} has the boxes of this camera too")
    parts = [_read_json(path, rig, camera, min_score, person_ids) for camera, path in paths.items()]
    warn_of_case_twins(person_ids.named, ", ".join(map(str, paths.values())))
    return Detections.join(parts)
