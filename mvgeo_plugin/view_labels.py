"""Wildtrack's label files, which Terrace and MultiviewX share: each person's place, and box in each view."""

from pathlib import Path
from typing import Any

import numpy as np

from .files import read_json


def read_view_labels(path: Path, cameras: int) -> tuple[list[Any], np.ndarray]:
    """Each person's position id, and boxes (M, K, 4) as left, top, right, bottom; NaN in a view without one."""
    entries = read_json(path, limit_mb=16)
    if not isinstance(entries, list):
        raise ValueError(f"{path}: expected a list of people")
    ids, boxes = [], np.full((len(entries), cameras, 4), -1.0)
    for index, entry in enumerate(entries):
        try:
            ids.append(entry["positionID"])
            for view in entry["views"]:
                if view["viewNum"] not in range(cameras):
                    raise ValueError(f"viewNum {view['viewNum']!r} is none of {cameras} cameras, from 0")
                boxes[index, view["viewNum"]] = [view[edge] for edge in ("xmin", "ymin", "xmax", "ymax")]
        except (KeyError, IndexError, TypeError, ValueError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path}, person {index}: {cause}") from None
    # A single -1 is a real edge, just off the image.
    boxes[(boxes == -1).all(-1)] = np.nan
    return ids, boxes
