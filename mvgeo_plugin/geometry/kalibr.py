"""Kalibr's camchain files, as the named values that other calibration files hold."""

import re
from typing import Any

import numpy as np

from ..files import naming
from .named_values import lower_keys, numbers_under

_INTRINSICS = {"pinhole": ("fx", "fy", "cx", "cy"), "omni": ("xi", "fx", "fy", "cx", "cy")}
_DISTORTIONS = ("radtan", "none")


def _blocks(content: Any) -> dict[str, Any]:
    entries = content.items() if isinstance(content, dict) else ()
    return lower_keys({key: value for key, value in entries if re.fullmatch(r"cam\d+", key, re.IGNORECASE)})


def is_camchain(content: Any) -> bool:
    return any(
        isinstance(block, dict) and {key.lower() for key in block} >= {"camera_model", "intrinsics"}
        for block in _blocks(content).values()
    )


def _lens(block: Any) -> dict[str, Any]:
    if not isinstance(block, dict):
        raise ValueError(f"expected camera_model, intrinsics and distortion_model, got {block!r:.200}")
    entries = lower_keys(block)
    model, distortion = (str(entries.get(key, "missing")).lower() for key in ("camera_model", "distortion_model"))
    if model not in _INTRINSICS or distortion not in _DISTORTIONS:
        raise ValueError(
            f"camera_model is {model} and distortion_model is {distortion}, which is not supported. "
            "Calibrate with Kalibr's omni-radtan, omni-none or pinhole-radtan."
        )
    names = _INTRINSICS[model]
    lens: dict[str, Any] = dict(zip(names, numbers_under(entries, "intrinsics", (len(names),)), strict=True))
    if distortion == "radtan":
        lens["distortion"] = numbers_under(entries, "distortion_coeffs", (4,))
    elif "distortion_coeffs" in entries and numbers_under(entries, "distortion_coeffs", (-1,)).any():
        raise ValueError(f"distortion_model is none, but distortion_coeffs are {entries['distortion_coeffs']}")
    if "resolution" in entries:
        lens["image_size"] = numbers_under(entries, "resolution", (2,))
    return lens


def camchain_lenses(content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each camera's values without a pose, by its name."""
    lenses = {}
    for name, block in _blocks(content).items():
        with naming(name):
            lenses[name] = _lens(block)
    return lenses


def camchain_cameras(content: dict[str, Any]) -> list[dict[str, Any]]:
    """Each camera's name and values, in a world that is cam0's frame."""
    blocks, lenses = _blocks(content), camchain_lenses(content)
    cameras, world_to_camera = [], np.eye(4)
    for index in range(len(blocks)):
        if (name := f"cam{index}") not in blocks:
            raise ValueError(f"the chain of {', '.join(blocks)} lacks {name}")
        if index:
            with naming(name):
                world_to_camera = numbers_under(lower_keys(blocks[name]), "T_cn_cnm1", (4, 4)) @ world_to_camera
        cameras.append({"name": name, **lenses[name], "world_to_camera": world_to_camera})
    return cameras
