"""From a ground map to scored positions. Positions are (column, row), and radii are in cells."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import max_pool2d

from .heatmaps import window


def local_maxima(ground_map: Tensor, floor: float) -> Tensor:
    """The cells (N, 2) of a (rows, columns) map that exceed `floor` and no neighbour of which is higher."""
    highest = max_pool2d(ground_map[None], 3, stride=1, padding=1)[0]
    return ((ground_map == highest) & (ground_map > floor)).nonzero().flip(1)


def mass_around(ground_map: Tensor, cells: Tensor, radius: float) -> tuple[Tensor, Tensor]:
    """The sum (N,) of a non-negative map within `radius` of each cell, and its centre of mass (N, 2)."""
    radius += 1e-6
    near, indices, inside = window(cells, int(radius), ground_map.shape)
    steps = (near - cells[:, None]).to(ground_map)
    masses = ground_map.flatten()[indices] * (inside & (torch.hypot(steps[..., 0], steps[..., 1]) <= radius))
    total = masses.sum(1)
    return total, cells + (masses[..., None] * steps).sum(1) / total[:, None]


def suppress(positions: Tensor, scores: Tensor, radius: float) -> Tensor:
    """The indices, best first, of the positions that have no better survivor within `radius`."""
    order = scores.argsort(descending=True, stable=True)
    points = positions[order].cpu().numpy()
    tree, alive = KDTree(points), np.ones(len(points), bool)
    for index, point in enumerate(points):
        if alive[index]:
            alive[tree.query_ball_point(point, radius)] = False
            alive[index] = True
    return order[torch.from_numpy(alive).to(order.device)]
