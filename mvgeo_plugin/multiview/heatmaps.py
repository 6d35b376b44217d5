"""Targets and losses for maps with a peak at each point. Points are (column, row), in cells."""

import math

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

# The logit of 0.1, at which CenterNet starts a heat map.
FOCAL_BIAS = -2.19


def nearest_cells(points: Tensor, shape: tuple[int, ...]) -> Tensor:
    """The (column, row) indices (M, 2) of the cells of a (rows, columns) map that hold the points."""
    last = points.new_tensor([shape[-1] - 1, shape[-2] - 1])
    return (points + 0.5).floor().clamp(min=0).minimum(last).long()


def values_at(maps: Tensor, points: Tensor) -> Tensor:
    """The values (M, C) of maps (C, rows, columns) in the points' cells."""
    columns, rows = nearest_cells(points, maps.shape).T
    return maps[:, rows, columns].T


def window(cells: Tensor, reach: int, shape: tuple[int, ...]) -> tuple[Tensor, Tensor, Tensor]:
    """The square of W cells within `reach` of each of the cells (M, 2).

    Returns:
        Their (column, row) as (M, W, 2), their indices (M, W) into the flat map, and whether each is on it.
    """
    steps = torch.arange(-reach, reach + 1, device=cells.device)
    near = cells[:, None] + torch.cartesian_prod(steps, steps)
    inside = ((near >= 0) & (near < near.new_tensor([shape[-1], shape[-2]]))).all(-1)
    return near, (near[..., 1] * shape[-1] + near[..., 0]) * inside, inside


def gaussian_map(points: Tensor, shape: tuple[int, ...], sigma: float, reduce: str = "amax") -> Tensor:
    """A (rows, columns) map with a Gaussian of peak 1 at each point, joined by 'amax' or 'sum'."""
    near, indices, inside = window(nearest_cells(points, shape), math.ceil(4 * sigma), shape)
    values = torch.exp((near - points[:, None]).square().sum(-1) / (-2 * sigma**2)) * inside
    flat = values.new_zeros(shape[-2] * shape[-1])
    return flat.scatter_reduce_(0, indices.flatten(), values.flatten(), reduce).view(shape[-2:])


def peak_map(points: Tensor, shape: tuple[int, ...], sigma: float) -> Tensor:
    """The target of `focal_loss`: Gaussians on the points' cells, which are exactly 1."""
    return gaussian_map(nearest_cells(points, shape).to(points), shape, sigma)


def focal_loss(logits: Tensor, target: Tensor) -> Tensor:
    """CenterNet's focal loss, with powers 2 and 4, divided by the number of peaks."""
    peaks, chance = target == 1, logits.sigmoid()
    found = (1 - chance).square() * logsigmoid(logits)
    rejected = (1 - target).pow(4) * chance.square() * logsigmoid(-logits)
    return -found.where(peaks, rejected).sum() / peaks.sum().clamp(min=1)


def offset_loss(offsets: Tensor, points: Tensor) -> Tensor:
    """The mean absolute error of maps (2, rows, columns) of the step from a cell's centre to the point in it."""
    errors = values_at(offsets, points) - (points - nearest_cells(points, offsets.shape))
    return errors.abs().sum() / max(errors.numel(), 1)
