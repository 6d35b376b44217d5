"""Choosing a few frames or samples that stand for all."""

from collections.abc import Sequence

import numpy as np


def spread(items: Sequence[int], most: int) -> list[int]:
    """At most so many of the items, evenly spaced."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
