"""Angles in radians."""

import math
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

Angles = TypeVar("Angles", np.ndarray, Tensor)


def wrap(angles: Angles) -> Angles:
    """Into [-pi, pi)."""
    return (angles + math.pi) % (2 * math.pi) - math.pi


def angle_from_axis(heading: Tensor, axis: Tensor) -> Tensor:
    """`axis` (N, 2) has cos and sin of twice the angle, and gives its line; `heading` (N, 2) picks the line's end."""
    angle = torch.atan2(axis[:, 1], axis[:, 0]) / 2
    return wrap(angle + math.pi * (heading[:, 0] * angle.cos() + heading[:, 1] * angle.sin() < 0))
