"""Ready-made sightings of the lamp, from a CSV file or from one JSON file for each camera."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from ...files import PathLike, naming, natural_key, read_json
from ...geometry import in_image
from ...readers.cells import MISSING, number_or_nan, plain_name
from ...readers.frames import frame_number
from ...readers.tables import CAMERA_COLUMN, FRAME_COLUMN, Rows, open_table, parse_frame
from .tracks import MAX_FRAMES, LampTrack

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_LIMIT_MB = 64
_NUMBERS = range(100)
_COORDINATES = {"x": "x|u", "y": "y|v"} | {
    f"{axis}{k}": f"[{letters}]_?{k}" for k in _NUMBERS for axis, letters in (("x", "xu"), ("y", "yv"))
}
_PATTERNS = {"frame": FRAME_COLUMN, "camera": CAMERA_COLUMN, **_COORDINATES}


def _has_a_row_per_sighting(columns: Collection[str]) -> bool:
    return {"frame", "camera", "x", "y"} <= set(columns)


def _numbered_cameras(columns: Collection[str]) -> list[int]:
    return [k for k in _NUMBERS if f"x{k}" in columns or f"y{k}" in columns]


def _is_header(columns: Collection[str]) -> bool:
    cameras = _numbered_cameras(columns)
    complete = all(f"{axis}{k}" in columns for k in cameras for axis in "xy")
    return _has_a_row_per_sighting(columns) or (len(cameras) > 1 and complete)


def _sightings(rows: Rows, image_size: tuple[int, int] | None) -> Iterator[tuple[int, str, int, tuple[float, float]]]:
    """The row, camera, frame and pixel of each. Empty or NaN coordinates mean that the camera did not see the lamp."""
    frames = rows.converted("frame", parse_frame) if "frame" in rows.columns else np.array(rows.places)
    suffixes = [""] if _has_a_row_per_sighting(rows.columns) else list(map(str, _numbered_cameras(rows.columns)))
    for suffix in suffixes:
        pairs = zip(rows.columns[f"x{suffix}"], rows.columns[f"y{suffix}"], strict=True)
        seen = np.array([not (x.lower() in MISSING and y.lower() in MISSING) for x, y in pairs])
        for name in (f"x{suffix}", f"y{suffix}"):
            rows.columns[name] = [cell if kept else "" for cell, kept in zip(rows.columns[name], seen, strict=True)]
        x, y = (rows.numbers(axis + suffix, seen) for axis in "xy")
        if image_size and (outside := seen & ~in_image(np.column_stack([x, y]), image_size)).any():
            row = int(outside.argmax())
            raise rows.fault(row, "[{}, {}] is not on an image of {} x {}".format(x[row], y[row], *image_size))
        for row in np.flatnonzero(seen).tolist():
            if not (camera := f"C{suffix}" if suffix else plain_name(rows.columns["camera"][row])):
                raise rows.fault(row, "the camera's name is missing")
            yield row, camera, int(frames[row]), (x[row], y[row])


def _read_table(path: Path, image_size: tuple[int, int] | None) -> dict[str, dict[int, tuple[float, float]]]:
    cameras: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)
    spellings: dict[str, str] = {}
    example = "x1,y1,x2,y2` or `frame,camera,x,y"
    with open_table(path, _PATTERNS, _is_header, _COORDINATES, example, _LIMIT_MB) as blocks:
        for rows in blocks:
            for row, name, frame, pixel in _sightings(rows, image_size):
                camera = spellings.setdefault(name.casefold(), name)
                if len(cameras[camera]) == MAX_FRAMES:
                    raise rows.fault(row, f"camera {camera} may have at most {MAX_FRAMES} sightings")
                if frame in cameras[camera]:
                    raise rows.fault(row, f"camera {camera} has frame {frame} twice")
                cameras[camera][frame] = pixel
    return {name: cameras[name] for name in sorted(cameras, key=natural_key)}


def _read_json(path: Path) -> dict[int, tuple[float, float]]:
    content = read_json(path, _LIMIT_MB)
    pixels: dict[int, tuple[float, float]] = {}
    with naming(path):
        if not isinstance(content, dict):
            raise ValueError('expected a map from the name of an image to the lamp, such as {"0001.jpg": [x, y]}')
        for image, pixel in content.items():
            cells = [str(one) for one in pixel] if isinstance(pixel, list) else [str(pixel)]
            if all(cell.lower() in MISSING for cell in cells):
                continue
            if len(place := list(map(number_or_nan, cells))) != 2 or np.isnan(place).any():
                raise ValueError(f"{image}: expected [x, y], got {pixel!r:.100}")
            if (frame := frame_number(Path(image))) >= 2**62:
                raise ValueError(f"{image}: a frame's number may have at most 18 digits")
            if frame in pixels:
                raise ValueError(f"{image}: another image is frame {frame} too, the last number in each name")
            pixels[frame] = (place[0], place[1])
    return pixels


def read_points(path: PathLike, image_size: tuple[int, int] | None = None) -> list[LampTrack]:
    """The cameras of a CSV file in the natural order of their names, or the one camera of a JSON file.

    A CSV file has the columns `x1,y1,x2,y2,...` or `frame,camera,x,y`. A JSON file maps the name of each image,
    whose last number is its frame, to [x, y].
    """
    file = Path(path)
    cameras = {file.stem: _read_json(file)} if file.suffix.lower() == ".json" else _read_table(file, image_size)
    with naming(file):
        if not cameras:
            raise ValueError("it holds no points")
        return [
            LampTrack(name, np.array(list(pixels)), np.array(list(pixels.values())), image_size)
            for name, pixels in cameras.items()
        ]
