"""Wildtrack's label files, which Terrace and MultiviewX share: each person's place, and box in each view."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..files import naming, once_each, read_json
from .cells import number_or_nan, whole_number

_SPELLING = {"positionid": "positionID", "viewnum": "viewNum"}


def read_view_labels(path: Path, cameras: int) -> tuple[list[Any], np.ndarray]:
    """Each person's position id, and boxes (M, K, 4) as left, top, right, bottom; NaN in a view without one."""
    entries = read_json(path, limit_mb=16, lower_keys=True)
    if not isinstance(entries, list):
        raise ValueError(f"{path}: expected a list of people")
    ids, boxes = [], np.full((len(entries), cameras, 4), -1.0)
    for index, entry in enumerate(entries):
        try:
            # Only readers that place people need an id on their grid, and they check it.
            number = number_or_nan(str(entry["positionid"]))
            ids.append(int(number) if number.is_integer() else entry["positionid"])
            numbered = [(whole_number(view["viewnum"], "viewNum"), view) for view in entry["views"]]
            with naming("viewNum"):
                views = once_each(numbered)
            for camera, view in views.items():
                if camera not in range(cameras):
                    raise ValueError(f"viewNum {camera} is none of {cameras} cameras, from 0")
                boxes[index, camera] = [view[edge] for edge in ("xmin", "ymin", "xmax", "ymax")]
                if 0 < sum(map(math.isfinite, boxes[index, camera].tolist())) < 4:
                    raise ValueError(f"the box of viewNum {camera} needs four numbers, or -1 for each if there is none")
        except (KeyError, IndexError, TypeError, ValueError) as error:
            cause = f"no {_SPELLING.get(error.args[0], error.args[0])!r}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path}, person {index}: {cause}") from None
    # A single -1 is a real edge, just off the image.
    boxes[(boxes == -1).all(-1)] = np.nan
    return ids, boxes
