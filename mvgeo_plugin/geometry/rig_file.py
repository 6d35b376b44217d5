"""Our own calibration file, which holds a whole rig. docs/geometry.md has the format."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, naming, write_json
from .cameras import Camera, PinholeCamera, UnifiedCamera

FORMAT, VERSION = "mvgeo cameras", 1
_KEYS = ("name", "image_size", "camera_matrix", "xi", "distortion", "position", "rotation", "yaw_deg")


def looking_down(yaw: float) -> np.ndarray:
    """The rotation of a level ceiling camera whose image's x axis lies `yaw` radians from the world's x towards y."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]])


def is_rig_file(content: Any) -> bool:
    return isinstance(content, dict) and str(content.get("format")).lower() == FORMAT


def _numbers(entry: dict[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    if key not in entry:
        raise ValueError(f"{key!r} is missing")
    try:
        return np.array(entry[key], np.float64).reshape(shape)
    except (TypeError, ValueError):
        count = "" if -1 in shape else f"{math.prod(shape)} "
        raise ValueError(f"{key} must hold {count}number(s), got {entry[key]!r:.200}") from None


def _camera(given: Any, default_name: str) -> Camera:
    if not isinstance(given, dict):
        raise ValueError(f"expected the keys {', '.join(_KEYS)}, got {given!r:.200}")
    entry = {key.lower(): value for key, value in given.items() if value not in (None, "")}
    if unknown := [key for key in entry if key not in _KEYS]:
        raise ValueError(f"unknown key {unknown[0]!r}; the keys are {', '.join(_KEYS)}")
    if ("rotation" in entry) == ("yaw_deg" in entry):
        raise ValueError("give either `rotation`, or `yaw_deg` for a level camera")
    if "rotation" in entry:
        rotation = _numbers(entry, "rotation", (3, 3))
    else:
        rotation = looking_down(math.radians(_numbers(entry, "yaw_deg", ())))
    parameters: dict[str, Any] = dict(
        distortion=_numbers(entry, "distortion", (-1,)) if "distortion" in entry else None,
        rotation=rotation,
        translation=-rotation @ _numbers(entry, "position", (3,)),
        name=str(entry.get("name", default_name)),
        image_size=_numbers(entry, "image_size", (2,)) if "image_size" in entry else None,
    )
    matrix = _numbers(entry, "camera_matrix", (3, 3))
    if "xi" in entry:
        return UnifiedCamera(matrix, _numbers(entry, "xi", ()), **parameters)
    return PinholeCamera(matrix, **parameters)


def cameras_of_rig_file(content: dict[str, Any]) -> list[Camera]:
    if str(content.get("version")) not in (str(VERSION), f"{VERSION}.0"):
        raise ValueError(f"version {content.get('version')!r} is not known. This release reads version {VERSION}.")
    if unknown := content.keys() - {"format", "version", "cameras"}:
        raise ValueError(f"unknown key {min(unknown)!r}; the keys are format, version and cameras")
    if not (isinstance(content.get("cameras"), list) and content["cameras"]):
        raise ValueError("`cameras` must be a list of one or more")
    cameras: list[Camera] = []
    for number, entry in enumerate(content["cameras"], 1):
        with naming(f"camera {number}"):
            cameras.append(_camera(entry, f"C{number}"))
            if any(other.name == cameras[-1].name for other in cameras[:-1]):
                raise ValueError(f"another one is named {cameras[-1].name!r} too")
    return cameras


def _entry(camera: Camera, number: int) -> dict[str, Any]:
    used = next(count for count in (0, 4, 5, 8, 12) if not camera.distortion[count:].any())
    entry = {
        "name": camera.name or f"C{number}",
        "image_size": camera.image_size,
        "camera_matrix": camera.camera_matrix.tolist(),
        "xi": float(camera.xi) if isinstance(camera, UnifiedCamera) else None,
        "distortion": camera.distortion[:used].tolist() or None,
        "position": camera.centre.tolist(),
        "rotation": camera.rotation.tolist(),
    }
    return {key: value for key, value in entry.items() if value is not None}


def save_cameras(path: PathLike, cameras: Sequence[Camera]) -> None:
    """Writes cameras whose world is in metres to a JSON file that `load_cameras` reads."""
    if others := {type(camera) for camera in cameras} - {PinholeCamera, UnifiedCamera}:
        raise ValueError(f"The file holds pinhole and unified cameras, not a {others.pop().__name__}")
    entries = [_entry(camera, number) for number, camera in enumerate(cameras, 1)]
    write_json(Path(path), {"format": FORMAT, "version": VERSION, "cameras": entries})
