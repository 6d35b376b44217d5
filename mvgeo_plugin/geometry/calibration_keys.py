"""Finding a camera's parameters among the names that calibration programs give them."""

import re
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from .distortion import COEFFICIENTS
from .tsai import opencv_parameters

# In lower case and without underscores.
_NAMES = {
    "camera_matrix": r"cameramatrix|intrinsics?(matrix)?|k|mtx",
    "distortion": r"dist(ortion)?(coeff?(icient)?s?|param(eter)?s)?|d|kc",
    "rotation": r"rvecs?|rot(ation)?(vector|matrix)?|r",
    "translation": r"tvecs?|trans(lation)?(vector)?|t",
    "extrinsics": r"extrinsics?(matrix)?|rt|world(2|to)cam(era)?",
}
# `extrinsic_parameters` is OpenCV's list of board poses, which says nothing of the world.
_UNREAD_GEOMETRY = (
    r"(?!extrinsicparameters$).*(distort|rotation|translation|extrinsic|pose|quaternion|toworld|2world).*"
)
_LENS_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "none")


def _flattened(entries: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in entries.items():
        if isinstance(value, dict) and "data" not in value:
            yield from _flattened(value)
        elif value is not None and not (isinstance(value, str) and value in ("", "null", "~")):
            # OpenCV and ROS write a matrix as rows, cols and data.
            yield str(key).lower().replace("_", ""), value["data"] if isinstance(value, dict) else value


def _numbers(key: str, value: Any) -> np.ndarray:
    try:
        return np.array(value, np.float64).ravel()
    except (TypeError, ValueError):
        raise ValueError(f"{key} must hold numbers, got {value!r:.200}") from None


def _parameters_of(key: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    parameter = next((name for name, pattern in _NAMES.items() if re.fullmatch(pattern, key)), None)
    if key in ("xi", "fisheyemodel", "distortionmodel"):
        if str(value).lower() not in (*_LENS_MODELS, "0", "0.0", "false"):
            raise ValueError(f"{key} = {value} describes a fisheye lens, and only the pinhole model is supported")
    elif parameter is None:
        if re.fullmatch(_UNREAD_GEOMETRY, key):
            raise ValueError(f"{key!r} is not understood. docs/geometry.md lists the keys; rename or remove it.")
    elif (numbers := _numbers(key, value)).size > 3 and key in ("rvecs", "tvecs"):
        return  # The board's poses, as `cv2.calibrateCamera` gives them.
    elif parameter == "extrinsics":
        if numbers.size not in (12, 16):
            raise ValueError(f"{key} must be a matrix of 3 x 4 or 4 x 4, got {numbers.tolist()}")
        yield "rotation", numbers.reshape(-1, 4)[:3, :3].ravel()
        yield "translation", numbers.reshape(-1, 4)[:3, 3]
    else:
        is_vector = parameter == "rotation" and numbers.size == 3
        yield parameter, cv2.Rodrigues(numbers)[0].ravel() if is_vector else numbers


def pick_parameters(entries: dict[str, Any], image_size: tuple[int, int] | None = None) -> dict[str, np.ndarray]:
    """`camera_matrix`, `distortion`, `rotation` as a matrix, and `translation`, flat, as far as they are given."""
    pairs = list(_flattened(entries))
    named = dict(pairs)
    if "kappa1" in named:
        pairs = list(opencv_parameters(named, image_size).items())
    elif named.keys() & set(COEFFICIENTS):
        pairs.append(("distortion", [named.get(name, 0) for name in COEFFICIENTS]))
    if named.keys() >= {"fx", "fy", "cx", "cy"}:
        pairs.append(("k", [named["fx"], named.get("skew", 0), named["cx"], 0, named["fy"], named["cy"], 0, 0, 1]))

    found: dict[str, np.ndarray] = {}
    for key, value in pairs:
        for parameter, numbers in _parameters_of(key, value):
            first = found.setdefault(parameter, numbers)
            if first.shape != numbers.shape or not np.allclose(first, numbers, atol=1e-4, equal_nan=True):
                raise ValueError(f"{parameter} is given twice with different values, the second time as {key!r}")
    return found
