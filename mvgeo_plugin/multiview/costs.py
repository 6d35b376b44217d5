"""MVOT's cost of moving mass from a cell to a person: a Mahalanobis distance set by a camera's ray."""

from dataclasses import dataclass

import torch
from torch import Tensor

COSTS = ("E", "MV", "ED", "M")
_LOG2_E = 1.4426950408889634
# exp(20) is as good as infinite to the solvers, and float32 still holds it divided by epsilon.
_MAX_DISTANCE = 20.0


@dataclass(frozen=True)
class RayCost:
    """One of the paper's four costs. With n the person's distance from the camera, scaled to [0, 1] over
    the frame's people, the variances along and across the ray are

        E: (1, 1)    MV: `variances`    ED: exp(-alpha n) for both    M: (1, exp(alpha n))
    """

    kind: str
    alpha: float
    variances: tuple[float, float]

    def whitening(self, rays: Tensor) -> Tensor:
        """For ground rays from each camera to each person (M, K, 2), the matrices (M, K, 2, 2) that turn
        an offset from the person into standard deviations along and across the ray."""
        distances = rays.norm(dim=-1)
        nearest, farthest = distances.aminmax(dim=0)
        growth = torch.exp(self.alpha * (distances - nearest) / (farthest - nearest + 1e-8))
        ones = torch.ones_like(growth)
        along, across = {
            "E": (ones, ones),
            "MV": (self.variances[0] * ones, self.variances[1] * ones),
            "ED": (1 / growth, 1 / growth),
            "M": (ones, growth),
        }[self.kind]

        # Straight below a camera the ray has no direction, so no direction is favoured.
        has_ray = distances > 1e-7
        across = across.where(has_ray, along)
        x, y = (rays / distances.where(has_ray, 1)[..., None]).unbind(-1)
        x = x.where(has_ray, 1)
        axes = torch.stack([x, y, -y, x], -1).unflatten(-1, (2, 2))
        return axes * torch.stack([along, across], -1).rsqrt()[..., None]


def cost_matrix(cells: Tensor, people: Tensor, whitening: Tensor) -> Tensor:
    """exp(Mahalanobis distance) - 1, as (M, N), for cells (2, N), people (M, 2) and whitening (M, 2, 2)."""
    shift = -(whitening * people[:, None]).sum(-1, keepdim=True)

    def deviation(axis: int) -> Tensor:
        # No matrix product: TF32 would keep only ten bits of it, and epsilon is 1e-4.
        from_x = torch.mul(whitening[:, axis, :1], cells[0]).add_(shift[:, axis])
        return from_x.addcmul_(whitening[:, axis, 1:], cells[1])

    along, across = deviation(0), deviation(1)
    distance = along.square_().addcmul_(across, across).add_(1e-8).sqrt_()
    return distance.clamp_(max=_MAX_DISTANCE).mul_(_LOG2_E).exp2_().sub_(1)
