"""Tsai's camera model, in which Terrace and PETS are calibrated, as OpenCV's."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation


def opencv_parameters(entries: dict[str, Any], image_size: tuple[int, int] | None = None) -> dict[str, Any]:
    """Takes lower-case keys without underscores. The lens is fitted over the whole image.

    Args:
        image_size: The (width, height) to describe, if not the calibration's own.
    """

    def read(*names: str, count: int = 1) -> np.ndarray:
        # A length's key may end in its unit.
        found = [entries[key] for name in names for key in (name, f"{name}mm") if key in entries]
        with suppress(TypeError, ValueError):
            if len(values := np.array(found, float).ravel()) == count and np.isfinite(values).all():
                return values
        raise ValueError(f"a Tsai calibration needs {count} number(s) under {', '.join(names)}, got {found!r:.120}")

    focal, kappa, aspect = read("focal", "kappa1", "sx", count=3)
    size, centre = read("width", "height", count=2), read("cx", "cy", count=2)
    pitch = read("dpx", "dpy", count=2)
    if not all([focal, aspect, *size, *pitch]):
        raise ValueError("a Tsai calibration's focal, sx, width, height, dpx and dpy cannot be 0")
    pixels_per_mm = np.array([aspect, 1]) / pitch
    # Tsai's lens leads from the sensor to the ideal point, and OpenCV's the other way.
    on_sensor = np.linspace(0, np.linalg.norm(np.maximum(centre, size - centre) / pixels_per_mm), 100)
    ideal = on_sensor * (1 + kappa * on_sensor**2) / focal
    k1, k2, k3 = np.linalg.lstsq(ideal[:, None] ** [3, 5, 7], on_sensor / focal - ideal, rcond=None)[0]
    scale = np.divide(image_size or size, size)
    (fx, fy), (cx, cy) = focal * pixels_per_mm * scale, centre * scale
    return {
        "cameramatrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        "imagesize": image_size or size,
        "distortion": [k1, k2, 0, 0, k3],
        "rotation": Rotation.from_euler("xyz", read("rx", "ry", "rz", "rxyzrad", count=3)).as_matrix(),
        "translation": read("tx", "ty", "tz", "t", count=3),
    }
