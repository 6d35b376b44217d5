"""The scene file, in which users describe a rig of their own. docs/own_rig.md has the format."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from ..files import naming, parse_yaml, read_text
from ..geometry import Camera, GroundArea, Rig
from ..geometry.calibration import camera_from_entries, face_the_ground, metres_per, read_camera
from ..geometry.named_values import lower_keys
from ..readers.cells import number_or_nan, whole_number
from .positions_file import read_positions
from .scene import MAX_CAMERAS, Scene, fits_principal_point

VERSION = 1
SCENE_SUFFIXES = (".yaml", ".yml")
_SWITCH = {"auto": None, "true": True, "yes": True, "false": False, "no": False}
_whole = partial(whole_number, meaning="each")


def _entries(value: Any, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"expected the keys {', '.join(required + optional)}, got {value!r}")
    entries = lower_keys(value)
    if unknown := [key for key in entries if key not in required + optional]:
        raise ValueError(f"unknown key {unknown[0]!r}; the keys are {', '.join(required + optional)}")
    if missing := [key for key in required if key not in entries]:
        raise ValueError(f"{missing[0]!r} is missing")
    return entries


def _pair(value: Any, kind: Callable[[Any], Any], meaning: str) -> tuple[Any, Any]:
    try:
        first, second = map(kind, value if isinstance(value, list) else ())
    except (TypeError, ValueError):
        raise ValueError(f"expected [{meaning}], got {value!r}") from None
    return first, second


def _path(value: Any, folder: Path) -> Path:
    if not isinstance(value, str):
        raise ValueError(f"expected a path, got {value!r}")
    return folder / Path(value.replace("\\", "/")).expanduser()


def _area(value: Any, unit: str) -> GroundArea:
    sides = _entries(value, ("x", "y"))
    edges = [edge for axis in "xy" for edge in _pair(sides[axis], float, f"least {axis}, greatest {axis}")]
    # Rounded, so that 7000 mm is the same number as 7 m.
    return GroundArea(*(round(edge * metres_per(unit), 9) for edge in edges))


def _camera(
    value: Any, index: int, folder: Path, unit: str, shared_calibration: str | None
) -> tuple[Camera, Path | None, tuple[int, int] | None]:
    entries = _entries(value, (), ("name", "calibration", "images", "video", "image_size"))
    name, calibration = str(entries.get("name", f"C{index + 1}")), entries.get("calibration", shared_calibration)
    if calibration is None:
        raise ValueError("'calibration' is missing. Give it here, or once for all cameras at the top of the file.")
    if isinstance(calibration, dict):
        camera = camera_from_entries(calibration, name, unit)
    else:
        files = calibration if isinstance(calibration, list) else [calibration]
        camera = read_camera([_path(file, folder) for file in files], name, unit)
        camera.name = name if "name" in entries else camera.name
    if not camera.translation.any():
        raise ValueError("the calibration needs a pose (rvec and tvec) that puts the camera above the ground")
    if "images" in entries and "video" in entries:
        raise ValueError("give either `images`, a folder, or `video`, a file")
    size = _pair(entries["image_size"], _whole, "width, height") if "image_size" in entries else None
    if size and min(size) < 1:
        raise ValueError(f"image_size must be positive, got {size}")
    # People scale a camera matrix and leave the size beside it as it was.
    if not size and camera.image_size and fits_principal_point(camera, camera.image_size):
        size = camera.image_size
    source = entries.get("images", entries.get("video"))
    return camera, None if source is None else _path(source, folder), size


def _upright(cameras: list[Camera]) -> list[Camera]:
    """Mirrors a world whose z points down, as a chessboard on the floor gives. x and y stay as they are."""
    if any(camera.centre[2] > 0 for camera in cameras):
        return cameras
    return [
        camera.with_pose(camera.rotation * camera.rotation.new_tensor([1, 1, -1]), camera.translation)
        for camera in cameras
    ]


def _splits(value: Any) -> dict[str, list[range]]:
    splits = {}
    for name, spans in _entries(value, (), ("train", "val", "test")).items():
        several = isinstance(spans, list) and any(isinstance(span, list) for span in spans)
        ends = [_pair(span, _whole, "first frame, last frame") for span in (spans if several else [spans])]
        splits[name] = [range(first, last + 1) for first, last in ends]
        if not all(splits[name]):
            raise ValueError(f"{name} ends before it starts")
    for one, other in combinations(splits, 2):
        if any(a.start < b.stop and b.start < a.stop for a in splits[one] for b in splits[other]):
            raise ValueError(f"{one} and {other} overlap. Both ends of a span belong to it.")
    return splits


def _scene(document: Any, path: Path) -> Scene:
    version = lower_keys(document).get("version", VERSION) if isinstance(document, dict) else VERSION
    if number_or_nan(str(version)) != VERSION:
        raise ValueError(f"version {version!r} is not known. This release reads version {VERSION}.")
    optional = ("version", "calibration", "calibration_unit", "negative_depth", "positions", "splits")
    entries = _entries(document, ("unit", "area", "cameras"), optional)
    unit, calibration_unit = entries["unit"], entries.get("calibration_unit", entries["unit"])
    for name in (unit, calibration_unit):
        metres_per(name)
    negative_depth = str(entries.get("negative_depth", "auto")).lower()
    if negative_depth not in _SWITCH:
        raise ValueError(f"negative_depth must be true, false or auto, got {negative_depth!r}")
    if not (isinstance(entries["cameras"], list) and 0 < len(entries["cameras"]) <= MAX_CAMERAS):
        raise ValueError(f"cameras must be a list of 1 to {MAX_CAMERAS} entries, each starting with '- '")

    described = []
    for index, value in enumerate(entries["cameras"]):
        with naming(f"camera {index + 1}"):
            described.append(_camera(value, index, path.parent, calibration_unit, entries.get("calibration")))
    cameras, sources, sizes = zip(*described, strict=True)
    for one, other in combinations(cameras, 2):
        if one.key == other.key or one.name == other.name:
            raise ValueError(f"cameras {one.name} and {other.name} have the same name or calibration")
    with naming("area"):
        area = _area(entries["area"], unit)
    with naming("splits"):
        splits = _splits(entries.get("splits", {}))
    rig = Rig(_upright(face_the_ground(cameras, _SWITCH[negative_depth])))
    labels = partial(read_positions, _path(entries["positions"], path.parent), unit) if "positions" in entries else None
    return Scene(path, rig, area, sources, sizes, splits, labels)


def read_scene_file(path: Path) -> Scene:
    """Reads a scene file, or the `scene.yaml` of a folder. Its paths count from where it lies."""
    path = path / "scene.yaml" if path.is_dir() else path
    if not path.is_file():
        raise FileNotFoundError(f"No scene file {path}. Point --data-root at one; docs/own_rig.md has the format.")
    text = read_text(path, limit_mb=1)
    with naming(path):
        return _scene(parse_yaml(text), path)
