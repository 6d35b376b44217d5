"""OpenCV's lens distortion, on normalised image coordinates."""

import math
from functools import lru_cache

import numpy as np
import torch
from numpy.polynomial import Polynomial
from torch import Tensor

COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4")
_NEWTON_STEPS = 20


def distort(points: Tensor, coefficients: Tensor) -> Tensor:
    """Moves ideal points (..., 2) to where the lens shows them. See `COEFFICIENTS` for the order."""
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = coefficients.unbind()
    x, y = points.unbind(-1)
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    distorted_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2)
    distorted_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4)
    return torch.stack([distorted_x, distorted_y], -1)


def folding_radius(coefficients: Tensor) -> float:
    """The ideal radius beyond which the polynomial turns back, and maps far points into the image."""
    k1, k2, _, _, k3, k4, k5, k6, *_ = coefficients.tolist()
    return _folding_radius(k1, k2, k3, k4, k5, k6)


@lru_cache(1024)
def _folding_radius(k1: float, k2: float, k3: float, k4: float, k5: float, k6: float) -> float:
    above, below, r2 = Polynomial([1, k1, k2, k3]), Polynomial([1, k4, k5, k6]), Polynomial([0, 1])
    slope = above * below + 2 * r2 * (above.deriv() * below - above * below.deriv())
    roots = np.concatenate([slope.trim(1e-30).roots(), below.trim(1e-30).roots()])
    return math.sqrt(min(roots.real[(roots.imag == 0) & (roots.real > 0)], default=math.inf))


def _newton_step(guess: Tensor, target: Tensor, coefficients: Tensor) -> Tensor:
    with torch.no_grad():
        shifts = 1e-6 * torch.eye(2, dtype=guess.dtype, device=guess.device)
        slopes = [(distort(guess + h, coefficients) - distort(guess - h, coefficients)) / 2e-6 for h in shifts]
        (a, c), (b, d) = (slope.unbind(-1) for slope in slopes)
    error_x, error_y = (distort(guess, coefficients) - target).unbind(-1)
    determinant = (a * d - b * c).clamp(min=1e-9)
    return torch.stack([d * error_x - b * error_y, a * error_y - c * error_x], -1) / determinant[..., None]


def undistort(points: Tensor, coefficients: Tensor) -> tuple[Tensor, Tensor]:
    """Inverts `distort`. Gives the ideal points (..., 2), and whether each has one inside the fold."""
    target, coefficients = points.double(), coefficients.double()
    limit = min(folding_radius(coefficients) * (1 - 1e-4), 1e3)

    def inside(guess: Tensor, radius: float | Tensor) -> Tensor:
        return guess * (radius / guess.norm(dim=-1, keepdim=True)).clamp(max=1)

    with torch.no_grad():
        guess = inside(target, limit / 2)
        for _ in range(_NEWTON_STEPS):
            # Close to the fold the slope vanishes, so go at most half of the way there.
            reach = (guess.norm(dim=-1, keepdim=True) + limit) / 2
            step = _newton_step(guess, target, coefficients)
            guess = inside(guess - step, reach)
            if not (step.abs() > 1e-9).any():
                break
        found = (distort(guess, coefficients) - target).norm(dim=-1) < 1e-7
        guess = guess.where(found[..., None], 0)
    # One more step from the solution carries the implicit function's gradient.
    ideal = guess - _newton_step(guess, target.where(found[..., None], 0), coefficients)
    return ideal.to(points.dtype), found
