"""How likely it is that two sight lines pass through one person, and where that person stands.

A person of the mean height on a sight line stands at p. One whose middle is dz higher stands at p + slope dz, and
an error across the line with variance v moves that by the covariance v (I + slope slope'). So the gap between two
boxes of one person has a known covariance, with the height integrated out.
"""

import math

import numba
import numpy as np

from .options import Prior

# Student's t with so many degrees of freedom, since people sit, bend and hide each other.
_FREEDOM = 4


def standing_places(origins: np.ndarray, slopes: np.ndarray, prior: Prior) -> np.ndarray:
    """(N, 5): x and y of p, the slope, and v."""
    drop = prior.person_height / 2 - origins[:, 2]
    range_squared = drop**2 * (1 + slopes[:, 0] ** 2 + slopes[:, 1] ** 2)
    variance = math.radians(prior.ray_noise_deg) ** 2 * range_squared + prior.body_noise**2
    return np.column_stack([origins[:, :2] + slopes * drop[:, None], slopes, variance])


@numba.njit(cache=True, inline="always", error_model="numpy")
def _surprise(prints: np.ndarray, one: int, other: int, spread: float) -> float:
    """Minus the logarithm of the gap's density, per square metre."""
    x, y = prints[one, 0] - prints[other, 0], prints[one, 1] - prints[other, 1]
    ax, ay, a = prints[one, 2], prints[one, 3], prints[one, 4]
    bx, by, b = prints[other, 2], prints[other, 3], prints[other, 4]
    lift = spread * spread / 4
    xx = a * (1 + ax * ax) + b * (1 + bx * bx) + lift * (ax - bx) * (ax - bx)
    yy = a * (1 + ay * ay) + b * (1 + by * by) + lift * (ay - by) * (ay - by)
    xy = a * ax * ay + b * bx * by + lift * (ax - bx) * (ay - by)
    determinant = xx * yy - xy * xy
    if not determinant > 0:
        return np.inf
    tail = 1 + (yy * x * x - 2 * xy * x * y + xx * y * y) / (determinant * _FREEDOM)
    return math.log(2 * math.pi * math.sqrt(determinant) * tail ** (_FREEDOM // 2 + 1))


@numba.njit(cache=True, error_model="numpy")
def pair_surprises(prints: np.ndarray, pairs: np.ndarray, spread: float) -> np.ndarray:
    return np.array([_surprise(prints, one, other, spread) for one, other in pairs])


@numba.njit(cache=True, error_model="numpy")
def odds_against(
    prints: np.ndarray, starts: np.ndarray, cells: np.ndarray, spread: float, stray_density: float
) -> np.ndarray:
    """Each instant's matrix of the log odds that two boxes show two people, flat. Below 0, one is likelier."""
    flat, stray = np.full(cells[-1], np.inf, np.float32), math.log(stray_density)
    for instant in range(len(starts)):
        first, last = starts[instant, 0], starts[instant, -1]
        matrix = flat[cells[instant] : cells[instant + 1]].reshape(last - first, last - first)
        for camera in range(starts.shape[1] - 1):
            for one in range(starts[instant, camera], starts[instant, camera + 1]):
                for other in range(starts[instant, camera + 1], last):
                    odds = _surprise(prints, one, other, spread) + stray
                    matrix[one - first, other - first] = matrix[other - first, one - first] = odds
    return flat


@numba.njit(cache=True, error_model="numpy")
def locate(prints: np.ndarray, people: np.ndarray, count: int, spread: float) -> np.ndarray:
    """The likeliest (x, y) of each of `count` people, from each box's person (N,). NaN without a sight line."""
    sums = np.zeros((count, 9))
    for box in range(len(prints)):
        x, y, sx, sy, variance = prints[box, 0], prints[box, 1], prints[box, 2], prints[box, 3], prints[box, 4]
        if variance > 0:
            # The normal equations in (x, y, dz): the weight is (I - ray ray') / v.
            along, total = 1 / (1 + sx * sx + sy * sy), sums[people[box]]
            xx, yy, xy, xz, yz = 1 - sx * sx * along, 1 - sy * sy * along, -sx * sy * along, -sx * along, -sy * along
            terms = (xx, yy, xy, xz, yz, 1 - along, xx * x + xy * y, xy * x + yy * y, xz * x + yz * y)
            for index in range(9):
                total[index] += terms[index] / variance
    positions = np.empty((count, 2))
    for person in range(count):
        xx, yy, xy, xz, yz, zz, right_x, right_y, right_z = sums[person]
        zz += 4 / (spread * spread)
        xx, yy, xy = xx - xz * xz / zz, yy - yz * yz / zz, xy - xz * yz / zz
        right_x, right_y = right_x - xz * right_z / zz, right_y - yz * right_z / zz
        positions[person, 0] = (yy * right_x - xy * right_y) / (xx * yy - xy * xy)
        positions[person, 1] = (xx * right_y - xy * right_x) / (xx * yy - xy * xy)
    return positions
