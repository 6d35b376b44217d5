"""Taking checked values from a parsed calibration file."""

import math
from typing import Any

import numpy as np


def is_blank(value: Any) -> bool:
    # Our YAML parser leaves every value as text.
    return value is None or (isinstance(value, str) and value.lower() in ("", "null", "~"))


def lower_keys(entries: dict[str, Any]) -> dict[str, Any]:
    """The entries that have a value, with their keys in lower case."""
    lowered: dict[str, Any] = {}
    for key, value in entries.items():
        if not is_blank(value) and lowered.setdefault(key.lower(), value) is not value:
            raise ValueError(f"{key!r} is given twice, in different letter case")
    return lowered


def numbers_under(entries: dict[str, Any], key: str, shape: tuple[int, ...]) -> np.ndarray:
    """The finite numbers under a key of `lower_keys`' result, in this shape. (-1,) takes any count."""
    if key.lower() not in entries:
        raise ValueError(f"{key!r} is missing")
    value = entries[key.lower()]
    try:
        numbers = np.array(value, np.float64).reshape(shape)
        if np.isfinite(numbers).all():
            return numbers
    except (TypeError, ValueError):
        pass
    count = "" if -1 in shape else f"{math.prod(shape)} "
    raise ValueError(f"{key} must hold {count}finite number(s), got {value!r:.200}")
