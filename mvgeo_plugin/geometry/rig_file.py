"""Our own calibration file, which holds a whole rig. docs/geometry.md has the format."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files import PathLike, naming, write_json
from .cameras import Camera, PinholeCamera, UnifiedCamera
from .named_values import lower_keys, numbers_under

FORMAT, VERSION = "mvgeo cameras", 1
_KEYS = ("name", "image_size", "camera_matrix", "xi", "distortion", "position", "rotation", "yaw_deg")


def looking_down(yaw: float) -> np.ndarray:
    """The rotation of a level ceiling camera whose image's x axis lies `yaw` radians from the world's x towards y."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, -1]])


def is_rig_file(content: Any) -> bool:
    entries = content.items() if isinstance(content, dict) else ()
    return any(key.lower() == "format" and str(value).lower() == FORMAT for key, value in entries)


def _camera(given: Any, default_name: str) -> Camera:
    if not isinstance(given, dict):
        raise ValueError(f"expected the keys {', '.join(_KEYS)}, got {given!r:.200}")
    entry = lower_keys(given)
    if unknown := [key for key in entry if key not in _KEYS]:
        raise ValueError(f"unknown key {unknown[0]!r}; the keys are {', '.join(_KEYS)}")
    if ("rotation" in entry) == ("yaw_deg" in entry):
        raise ValueError("give either `rotation`, or `yaw_deg` for a level camera")
    if "rotation" in entry:
        rotation = numbers_under(entry, "rotation", (3, 3))
    else:
        rotation = looking_down(math.radians(numbers_under(entry, "yaw_deg", ())))
    parameters: dict[str, Any] = dict(
        distortion=numbers_under(entry, "distortion", (-1,)) if "distortion" in entry else None,
        rotation=rotation,
        translation=-rotation @ numbers_under(entry, "position", (3,)),
        name=str(entry.get("name", default_name)),
        image_size=numbers_under(entry, "image_size", (2,)) if "image_size" in entry else None,
    )
    matrix = numbers_under(entry, "camera_matrix", (3, 3))
    if "xi" in entry:
        return UnifiedCamera(matrix, numbers_under(entry, "xi", ()), **parameters)
    return PinholeCamera(matrix, **parameters)


def cameras_of_rig_file(document: dict[str, Any]) -> list[Camera]:
    content = lower_keys(document)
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
        "xi": camera.xi.item() if isinstance(camera, UnifiedCamera) else None,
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
    document = {"format": FORMAT, "version": VERSION, "cameras": entries}
    with naming(path):
        cameras_of_rig_file(document)  # Refuses now what could not be read later, such as two cameras of one name.
    write_json(Path(path), document)
