"""Finding a camera's parameters among the names that calibration programs give them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from .distortion import COEFFICIENTS
from .named_values import is_blank
from .tsai import opencv_parameters

# In lower case and without underscores.
_NAMES = {
    "camera_matrix": r"cameramatrix|intrinsics?(matrix)?|k|mtx",
    "distortion": r"dist(ortion)?(coeff?(icient)?s?|param(eter)?s)?|d|kc",
    "xi": r"xi",
    "rotation": r"rvecs?|rot(ation)?(vector|matrix)?|r",
    "translation": r"tvecs?|trans(lation)?(vector)?|t",
    "extrinsics": r"extrinsics?(matrix)?|rt|world(2|to)cam(era)?",
}
# `extrinsic_parameters` is OpenCV's list of board poses, which says nothing of the world.
_UNREAD_GEOMETRY = (
    r"(?!extrinsicparameters$).*(distort|rotation|translation|extrinsic|pose|quaternion|toworld|2world).*"
)
_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "none", "0", "0.0", "false")
# What `model_type` or `camera_model` may call a lens.
_UNIFIED_MODELS = r"mei|omni(dir)?|unified|ucm"
_OTHER_MODELS = r".*(kannala|scaramuzza|ocam|equi|double.?sphere).*|kb\d?|ds|eucm|fov"
_ADVICE = "Calibrate with the unified model: cv2.omnidir, CamOdoCal's MEI or Kalibr's omni-radtan."
# CamOdoCal's names.
_SYNONYMS = {"gamma1": "fx", "gamma2": "fy", "u0": "cx", "v0": "cy"}


def _flattened(entries: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in entries.items():
        if isinstance(value, dict) and "data" not in value:
            yield from _flattened(value)
        elif not is_blank(value):
            # OpenCV and ROS write a matrix as rows, cols and data.
            yield str(key).lower().replace("_", ""), value["data"] if isinstance(value, dict) else value


def _numbers(key: str, value: Any) -> np.ndarray:
    try:
        return np.array(value, np.float64).ravel()
    except (TypeError, ValueError):
        raise ValueError(f"{key} must hold numbers, got {value!r:.200}") from None


def _parameters_of(key: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    parameter = next((name for name, pattern in _NAMES.items() if re.fullmatch(pattern, key)), None)
    if parameter is None:
        if key != "distortionmodel" and re.fullmatch(_UNREAD_GEOMETRY, key):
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


def _check_lens_model(named: dict[str, Any]) -> None:
    """Refuses a lens whose numbers would otherwise be taken for those of another model."""
    if named.keys() >= {"xi", "alpha"}:
        raise ValueError(f"xi with alpha describes the double sphere model, which is not supported. {_ADVICE}")
    for key in sorted(named.keys() & {"modeltype", "cameramodel", "fisheyemodel", "distortionmodel"}):
        model = str(named[key]).lower()
        if re.fullmatch(_UNIFIED_MODELS, model):
            if "xi" not in named:
                raise ValueError(f"{key} = {named[key]} needs `xi`")
            continue
        if key in ("fisheyemodel", "distortionmodel"):
            supported = model in _DISTORTION_MODELS
        else:  # These keys may also hold a product's name.
            supported = not re.fullmatch(_OTHER_MODELS, model) and ("fisheye" not in model or "xi" in named)
        if not supported:
            raise ValueError(f"{key} = {named[key]} describes a fisheye lens model that is not supported. {_ADVICE}")


def _refuse_two_lenses(pairs: list[tuple[str, Any]]) -> None:
    """Of `left: {fx: ...}` and `right: {fx: ...}`, only the last would count."""
    first: dict[str, np.ndarray] = {}
    for key, value in pairs:
        if key in ("fx", "fy", "cx", "cy", *_SYNONYMS, *COEFFICIENTS):
            numbers = _numbers(key, value)
            if not np.array_equal(first.setdefault(key, numbers), numbers, equal_nan=True):
                raise ValueError(
                    f"{key} is given twice with different values. Give each camera a file or a list entry."
                )


def _stated_size(named: dict[str, Any]) -> np.ndarray | None:
    """Files also put other things under these keys, such as '1080p' or zeros, which state no size."""
    sides = [named.get("imagewidth"), named.get("imageheight")]
    for value in (sides, named.get("imagesize"), named.get("resolution")):
        with suppress(ValueError):
            size = _numbers("image_size", value)
            if size.size == 2 and np.isfinite(size).all() and (size >= 1).all() and not (size % 1).any():
                return size
    return None


def pick_parameters(entries: dict[str, Any], image_size: tuple[int, int] | None = None) -> dict[str, np.ndarray]:
    """`camera_matrix`, `xi`, `distortion`, `rotation` as a matrix, `translation` and `image_size`, flat, as far as
    they are given."""
    pairs = list(_flattened(entries))
    named = dict(pairs)
    _check_lens_model(named)
    _refuse_two_lenses(pairs)
    named = {name: named[synonym] for synonym, name in _SYNONYMS.items() if synonym in named} | named
    if "kappa1" in named:
        named = opencv_parameters(named, image_size)
        pairs = list(named.items())
    elif named.keys() & set(COEFFICIENTS):
        pairs.append(("distortion", [named.get(name, 0) for name in COEFFICIENTS]))
    if named.keys() >= {"fx", "fy", "cx", "cy"}:
        pairs.append(("k", [named["fx"], named.get("skew", 0), named["cx"], 0, named["fy"], named["cy"], 0, 0, 1]))

    size = _stated_size(named)
    found: dict[str, np.ndarray] = {} if size is None else {"image_size": size}
    for key, value in pairs:
        for parameter, numbers in _parameters_of(key, value):
            first = found.setdefault(parameter, numbers)
            if first.shape != numbers.shape or not np.allclose(first, numbers, atol=1e-4, equal_nan=True):
                raise ValueError(f"{parameter} is given twice with different values, the second time as {key!r}")
    return found
