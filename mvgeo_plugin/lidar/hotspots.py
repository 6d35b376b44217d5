"""Which cells of a map answer for which box, from above and in the range view. Cells are numbered row by row."""

from typing import NamedTuple

import torch
from torch import Tensor

from .box_coder import BoxCoder, rotate

_MOST_DISTANCES = 2**20


class Hotspots(NamedTuple):
    """Attributes:
    cells: (H,).
    boxes: (H,), the box that each answers for. A cell answers for at most one box of a group.
    anchors: (H, 2), the x and y from which it sees its box.
    ignored: (2, I), groups and cells that are neither hotspots nor background.
    """

    cells: Tensor
    boxes: Tensor
    anchors: Tensor
    ignored: Tensor


def _nearest(keys: Tensor, distances: Tensor) -> Tensor:
    """For each distinct key, the index of its entry with the least distance."""
    order = distances.argsort(stable=True)
    order = order[keys[order].argsort(stable=True)]
    return order[keys[order].diff(prepend=keys.new_full([1], -1)) != 0]


def _candidates(boxes: Tensor, middles: Tensor, least_sides: Tensor, most: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each box's nearest cells (N, most) and its nearest ones inside, and which of the latter exist."""
    dx, dy = middles[:, 0] - boxes[:, :1], middles[:, 1] - boxes[:, 1:2]
    distances, cos, sin = dx * dx + dy * dy, boxes[:, 6:7].cos(), boxes[:, 6:7].sin()
    half = torch.maximum(boxes[:, 3:5], least_sides) / 2
    inside = ((dx * cos + dy * sin).abs_() <= half[:, :1]) & ((dy * cos - dx * sin).abs_() <= half[:, 1:])
    nearest = distances.topk(min(8, len(middles)), largest=False).indices
    within = distances.masked_fill_(~inside, torch.inf).topk(min(most, len(middles)), largest=False)
    return nearest, within.indices, within.values.isfinite()


def bev_hotspots(
    boxes: Tensor, groups: Tensor, middles: Tensor, cell_sides: Tensor, coder: BoxCoder, most: int, widening: float
) -> Hotspots:
    """Each box has its nearest cell, and others whose middles lie in its footprint, up to the `most` nearest.

    Of two boxes with one nearest cell, the farther takes its next nearest. Other cells that two boxes of a group
    claim are ignored. A cell from which the offset's bins cannot reach a box is not its hotspot.

    Args:
        boxes: (N, 7 or more).
        groups: (N,), each box's group of classes.
        middles: (cells, 2), in metres.
        cell_sides: (N,), of a cell at each box. A shorter side of the box is widened to this.
        widening: But by no more than this factor.
    """
    least_sides = torch.minimum(cell_sides[:, None], widening * boxes[:, 3:5])
    step = max(1, _MOST_DISTANCES // len(middles))
    parts = zip(boxes.split(step), least_sides.split(step), strict=True)
    nearest, within, exists = map(
        torch.cat, zip(*(_candidates(part, middles, sides, most) for part, sides in parts), strict=True)
    )

    def in_reach(owners: Tensor, cells: Tensor) -> Tensor:
        return coder.reachable(coder.encode(boxes[owners], middles[cells]))[:, :2].all(1)

    # A slot is one group's cell.
    own_slots = torch.full_like(groups, -1)
    for choices in nearest.T:
        if not len(waiting := (own_slots < 0).nonzero()[:, 0]):
            break
        slots = groups * len(middles) + choices
        waiting = waiting[~torch.isin(slots[waiting], own_slots) & in_reach(waiting, choices[waiting])]
        winners = waiting[_nearest(slots[waiting], (middles[choices] - boxes[:, :2])[waiting].norm(dim=1))]
        own_slots[winners] = slots[winners]

    claims = groups[:, None] * len(middles) + within
    further = exists & (claims != own_slots[:, None])
    owners, ranks = (further & (further.cumsum(1) < most)).nonzero().T
    slots = claims[owners, ranks]
    free = ~torch.isin(slots, own_slots) & in_reach(owners, slots % len(middles))
    owners, slots = owners[free], slots[free]
    _, which, counts = slots.unique(return_inverse=True, return_counts=True)
    alone, served = counts[which] == 1, (own_slots >= 0).nonzero()[:, 0]
    cells = torch.cat([own_slots[served], slots[alone]]) % len(middles)
    ignored = torch.stack([slots[~alone] // len(middles), slots[~alone] % len(middles)])
    return Hotspots(cells, torch.cat([served, owners[alone]]), middles[cells], ignored)


def range_view_hotspots(boxes: Tensor, xyz: Tensor, cells: Tensor) -> Hotspots:
    """A cell answers for the box of the nearest of its points that lie in one, and sees the box from that point.

    Args:
        xyz: (P, 3), the points.
        cells: (P,), the cell of each.
    """
    # Only points within a box's reach along x are tried.
    along_x, by_x = xyz[:, 0].sort()
    reach = boxes[:, 3:5].norm(dim=1) / 2
    first, last = torch.searchsorted(along_x, torch.stack([boxes[:, 0] - reach, boxes[:, 0] + reach]))
    owners = torch.repeat_interleave(last - first)
    points = by_x[torch.arange(len(owners), device=xyz.device) + (last - (last - first).cumsum(0))[owners]]
    near = (xyz[points, 1] - boxes[owners, 1]).abs() <= reach[owners]
    owners, points = owners[near], points[near]

    offsets, sizes = xyz[points] - boxes[owners, :3], boxes[owners, 3:6]
    over = (rotate(offsets[:, :2], -boxes[owners, 6]).abs() <= sizes[:, :2] / 2).all(1)
    inside = over & (offsets[:, 2] >= 0) & (offsets[:, 2] <= sizes[:, 2])
    owners, points = owners[inside], points[inside]
    winners = _nearest(cells[points], xyz[points, :2].norm(dim=1))
    return Hotspots(cells[points[winners]], owners[winners], xyz[points[winners], :2], cells.new_empty(2, 0))
