"""Unbalanced entropic transport from cells of mass a to people of mass b, by annealed Sinkhorn updates.

The plan P, of shape (people, cells), minimises

    <C, P> + epsilon KL(P | b x a) + rho KL(P's cell sums | a) + rho KL(P's person sums | b).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

# Exponents in base 2. Within this range a kernel entry times a mass stays a normal float32;
# exp and multiplication are many times slower on subnormal ones.
_EXPONENT_RANGE = 80


class Transport(NamedTuple):
    """A solution. The plan is `b * kernel * a`.

    Attributes:
        f: The cells' potentials, (N,).
        g: The people's potentials, (M,).
        kernel: exp((f + g - C) / epsilon), (M, N).
    """

    f: Tensor
    g: Tensor
    kernel: Tensor


def annealing_schedule(diameter: float, epsilon: float, decay: float) -> list[float]:
    """The diameter twice, then ever cooler by `decay`, then epsilon."""
    start = max(diameter, epsilon)
    steps = math.ceil(math.log(epsilon / start) / math.log(decay))
    return [start, *(start * decay**step for step in range(steps)), epsilon]


def gibbs_kernel(cost: Tensor, f: Tensor, g: Tensor, temperature: float, out: Tensor | None = None) -> Tensor:
    """exp((f + g - C) / temperature), (M, N)."""
    scale = 1 / (temperature * math.log(2))  # exp2 takes half the time of exp.
    exponent = torch.add(f * scale, cost, alpha=-scale, out=out).add_((g * scale)[:, None])
    return exponent.clamp_(-_EXPONENT_RANGE, _EXPONENT_RANGE).exp2_()


@torch.no_grad()
def solve_annealed(cost: Tensor, a: Tensor, b: float, temperatures: list[float], rho: float) -> Transport:
    """One averaged update of both potentials at each temperature, between two plain ones.

    This is the schedule of MVOT's release; it stops short of convergence. Nothing in it waits for the device.

    The kernel holds the current potentials, and an averaged update divides it by the roots of its row and
    column sums. So it stays near a feasible plan, needs no running maximum, and serves both updates.
    """
    f, g = torch.zeros_like(a), cost.new_zeros(len(cost))
    masses = torch.full_like(g, b)
    kernel = torch.empty_like(cost)
    steps = [(temperatures[0], 1.0), *((value, 0.5) for value in temperatures), (temperatures[-1], 1.0)]
    for temperature, weight in steps:
        gibbs_kernel(cost, f, g, temperature, out=kernel)
        share = weight * rho / (rho + temperature)
        for potential, sums in ((f, kernel.T @ masses), (g, kernel @ a)):
            potential.mul_(1 - weight + share).sub_(sums.log_(), alpha=share * temperature)
    return Transport(f, g, gibbs_kernel(cost, f, g, temperatures[-1], out=kernel))
