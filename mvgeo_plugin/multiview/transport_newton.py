"""The problem of `transport.py`, solved to convergence.

Sinkhorn's updates gain a factor of only 1 + epsilon / rho each, so they would need tens of thousands of
steps. But the best f has a closed form for any g, which leaves a smooth concave problem with one
unknown for each person. Newton's method solves that, in float64, as the temperature falls.
"""

import math
import warnings
from typing import NamedTuple

import torch
from torch import Tensor

from .transport import Transport, gibbs_kernel

# The ratio of successive temperatures. Newton's method bears larger falls than Sinkhorn's updates do.
NEWTON_DECAY = 0.25
_STEPS_PER_ROUND = 2
_MAX_ROUNDS = 200
_COARSE_TOLERANCE = 0.3


class _Point(NamedTuple):
    g: Tensor
    f: Tensor
    value: Tensor
    error: Tensor
    direction: Tensor


def _evaluate(g: Tensor, cost: Tensor, a: Tensor, b: float, temperature: float, rho: float) -> _Point:
    """The dual objective at g, the relative error of the people's sums, and Newton's direction."""
    peak = (g[:, None] - cost).amax(0)
    shares = gibbs_kernel(cost, -peak, g, temperature)
    total = shares.sum(0)
    shares /= total
    f = -rho / (rho + temperature) * (peak + temperature * torch.log(b * total))
    sent, wanted = a * torch.exp(-f / rho), b * torch.exp(-g / rho)
    flow = shares * sent
    received = flow.sum(1)

    coupling = (1 / temperature - 1 / (rho + temperature)) * (flow @ shares.T)
    curvature = torch.diag(wanted / rho + received / temperature + 1e-30) - coupling
    direction = torch.linalg.solve_ex(curvature, wanted - received).result
    value = -(rho + temperature) * sent.sum() - rho * wanted.sum()
    error = ((wanted - received).abs() / (wanted + 1e-9 * wanted.max())).max()
    return _Point(g, f, value, error, direction)


@torch.no_grad()
def solve_converged(
    cost: Tensor, a: Tensor, b: float, temperatures: list[float], rho: float, tolerance: float
) -> Transport:
    """Runs until each person's sum is within `tolerance`, relatively, of its optimality condition.

    The error is read from the device once in a round of two steps. Warns if the rounds run out.
    """
    problem = (cost.double(), a.double(), b)
    g = problem[0].new_zeros(len(cost))
    for temperature in sorted(set(temperatures), reverse=True):
        target = tolerance if temperature == temperatures[-1] else _COARSE_TOLERANCE
        point = _evaluate(g, *problem, temperature, rho)
        radius = g.new_full((), 4 * temperature)
        for _ in range(_MAX_ROUNDS):
            if point.error <= target:
                break
            for _ in range(_STEPS_PER_ROUND):
                length = point.direction.abs().max()
                step = point.direction * (radius / length).clamp(max=1)
                trial = _evaluate(point.g + step, *problem, temperature, rho)
                # The slack admits the last steps, whose gain is below the value's rounding.
                better = trial.value >= point.value - 1e-13 * point.value.abs()
                radius = torch.minimum(radius, length) * torch.where(better, 2.0, 0.25)
                point = _Point(*(new.where(better, old) for new, old in zip(trial, point, strict=True)))
        g = point.g

    error = float(point.error)
    if error > tolerance or math.isnan(error):
        warnings.warn(f"Transport stopped at an error of {error:.2g}, above {tolerance:g}", stacklevel=2)
    kernel = gibbs_kernel(problem[0], point.f, g, temperatures[-1])
    return Transport(point.f.to(cost.dtype), g.to(cost.dtype), kernel.to(cost.dtype))
