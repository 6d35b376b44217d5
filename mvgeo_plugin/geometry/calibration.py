"""Calibration files and folders, read into cameras."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..files import PathLike, list_files, naming
from .calibration_keys import pick_parameters
from .cameras import Camera, PinholeCamera, UnifiedCamera
from .kalibr import camchain_cameras, camchain_lenses, is_camchain
from .opencv_storage import read_storage
from .rig_file import cameras_of_rig_file, is_rig_file

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_SUFFIXES = (".xml", ".yaml", ".yml", ".json")
_Item = TypeVar("_Item")


def metres_per(unit: str) -> float:
    if str(unit).lower() not in _METRES:
        raise ValueError(f"unit must be one of {', '.join(_METRES)}, got {unit!r}")
    return _METRES[unit.lower()]


def camera_from_entries(
    entries: dict[str, Any], name: str, unit: str = "m", image_size: tuple[int, int] | None = None
) -> Camera:
    """A camera from a calibration's named values, whose translation is in `unit`."""
    found = pick_parameters(entries, image_size)
    matrix, rotation, translation = (found.get(key) for key in ("camera_matrix", "rotation", "translation"))
    if matrix is None or matrix.size != 9:
        raise ValueError(f"a camera_matrix of 9 numbers is needed; the keys are {list(entries)}")
    if (rotation is None) != (translation is None):
        raise ValueError("a pose needs both rvec and tvec")
    if rotation is not None and translation is not None:
        if rotation.size != 9:
            raise ValueError(f"rvec must have 3 numbers, or 9 for a matrix, got {rotation.tolist()}")
        rotation, translation = rotation.reshape(3, 3), translation * metres_per(unit)
    others = (found.get("distortion"), rotation, translation, name, found.get("image_size"))
    if "xi" in found and found["xi"].any():
        return UnifiedCamera(matrix.reshape(3, 3), found["xi"], *others)
    return PinholeCamera(matrix.reshape(3, 3), *others)


def _named_entries(contents: Sequence[Any]) -> Sequence[dict[str, Any]]:
    if not contents or not all(isinstance(entries, dict) for entries in contents):
        raise ValueError("expected named entries, such as camera_matrix")
    return contents


def _cameras(contents: Sequence[Any], name: str, unit: str, image_size: tuple[int, int] | None) -> list[Camera]:
    only = contents[0] if len(contents) == 1 else None
    if only and is_rig_file(only):
        return cameras_of_rig_file(only)
    listed = camchain_cameras(only) if only and is_camchain(only) else only
    if isinstance(listed, list):
        cameras = []
        for number, entries in enumerate(_named_entries(listed), 1):
            named = {key.lower(): value for key, value in entries.items()}
            own_name = str(named.get("name", named.get("camera", f"C{number}")))
            with naming(own_name):
                cameras.append(camera_from_entries(entries, own_name, unit, image_size))
        return cameras
    if any(map(is_rig_file, contents)):
        raise ValueError("a file of mvgeo cameras holds lenses and poses, so give it alone")
    merged = {key: value for entries in _named_entries(contents) for key, value in entries.items()}
    return [camera_from_entries(merged, name, unit, image_size)]


def read_cameras(
    files: Sequence[Path], name: str, unit: str = "m", image_size: tuple[int, int] | None = None
) -> list[Camera]:
    """One camera from the files that hold its parameters between them, or those that a single file lists."""
    contents = [read_storage(file) for file in files]
    with naming(" and ".join(map(str, files))):
        return _cameras(contents, name, unit, image_size)


def _pick(name: str, choices: Sequence[tuple[str, _Item]]) -> _Item:
    """The only choice, or else the one of this name, in any letter case unless that leaves a doubt."""
    exact = [item for key, item in choices if key == name or len(choices) == 1]
    found = exact or [item for key, item in choices if key.lower() == name.lower()]
    if len(found) != 1:
        names = ", ".join(key for key, _ in choices)
        raise ValueError(f"its cameras are {names}. `name` must pick exactly one of them, got {name!r}")
    return found[0]


def read_camera(files: Sequence[Path], name: str, unit: str = "m") -> Camera:
    """The camera that the files describe between them. Of several in one file, `name` picks one.

    A Kalibr chain gives only the lens, since its poses say nothing of the ground.
    """
    contents = [read_storage(file) for file in files]
    with naming(" and ".join(map(str, files))):
        contents = [
            _pick(name, list(camchain_lenses(content).items())) if is_camchain(content) else content
            for content in contents
        ]
        return _pick(name, [(camera.name, camera) for camera in _cameras(contents, name, unit, None)])


def _by_camera(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in list_files(folder, _SUFFIXES):
        name = re.sub(r"^(in|ex)tr(insics?)?[_-]", "", file.stem, flags=re.IGNORECASE)
        if files.setdefault(name, file) != file:
            raise ValueError(f"{files[name]} and {file} both describe camera {name!r}")
    if not files:
        raise ValueError(f"{folder} holds no calibration file ({', '.join(_SUFFIXES)})")
    return files


def _camera_files(path: Path) -> dict[str, list[Path]]:
    if not path.is_dir():
        return {path.stem: [path]}
    if (path / "calibrations").is_dir():
        return _camera_files(path / "calibrations")
    if not (path / "extrinsic").is_dir():
        return {name: [file] for name, file in _by_camera(path).items()}
    # Wildtrack's images are undistorted already, and intrinsic_zero describes them.
    folder = path / ("intrinsic_zero" if (path / "intrinsic_zero").is_dir() else "intrinsic")
    intrinsics, extrinsics = _by_camera(folder), _by_camera(path / "extrinsic")
    if unpaired := intrinsics.keys() ^ extrinsics.keys():
        raise ValueError(f"{path}: only one of {folder.name}/ and extrinsic/ has a file for {sorted(unpaired)}")
    return {name: [intrinsics[name], extrinsics[name]] for name in intrinsics}


def face_the_ground(cameras: Sequence[Camera], negative_depth: bool | None = None) -> list[Camera]:
    """Turns round the cameras of a calibration in which what they see has negative depth.

    A left-handed world, calibrated with proper rotations, gives such cameras (MultiviewX). Read as it
    stands, each of them would look at the sky, upside down. Unless told, that is how they are recognised.
    Only a pinhole shows a point and its opposite at one pixel, so other cameras stay as they are.
    """
    pinholes = [camera for camera in cameras if isinstance(camera, PinholeCamera)]
    if negative_depth is None and pinholes:
        # How far each camera's "down" and "forward" point away from the ground.
        away = np.array([(camera.rotation[1:, 2] * camera.centre[2].sign()).tolist() for camera in pinholes])
        negative_depth = bool((away[:, 1] > 0).all() and away[:, 0].mean() > 0.3)
    return [
        camera.with_pose(-camera.rotation, -camera.translation) if negative_depth and camera in pinholes else camera
        for camera in cameras
    ]


def load_cameras(
    path: PathLike, unit: str = "m", negative_depth: bool | None = None, image_size: tuple[int, int] | None = None
) -> list[Camera]:
    """The cameras of a calibration file or folder, in the file's order or the natural order of the files' names.

    Args:
        path: A file of OpenCV's, Kalibr's, CamOdoCal's or `save_cameras`; a folder with one for each camera; or a
            folder with `intrinsic/` and `extrinsic/`, directly or under `calibrations/`.
        unit: The files' unit of length: 'm', 'cm' or 'mm'. The cameras then take metres. With the default,
            nothing is scaled, so they take points in the files' own unit. Our own file is always in metres.
        negative_depth: Whether visible points have negative depth. By default, found from the poses.
        image_size: For a Tsai calibration: the (width, height) of the images, if they were resized.
    """
    metres_per(unit)
    groups = _camera_files(Path(path)).items()
    cameras = [camera for name, files in groups for camera in read_cameras(files, name, unit, image_size)]
    return face_the_ground(cameras, negative_depth)
