"""Bundle adjustment of cameras that watch a lamp on one plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.special import chdtri

from .first_guess import guess_poses
from .pairing import MIN_PAIRS, Link, offsets_along
from .rig_model import DELAY, RigModel
from .sightings import Sightings, solve_per_instant
from .tracks import LampTrack

_ROUNDS, _EVALUATIONS = 15, 40
# After these, the lamp's motion is kept as it is. Each outlier changes it, so the rounds could go in circles.
_ROUNDS_WITH_NEW_MOTION = 7
_STEP = 1e-6
# In frames. Over a half, or a delay of just that would change partners in every round.
_MAX_DELAY = 0.6
# Gaussian noise passes this many standard deviations in one of 25,000 sightings.
_OUTLIER_DEVIATIONS = 4.5
# In pixels.
_FIRST_NOISE, _MIN_NOISE, _MIN_OUTLIER = 5.0, 0.05, 1.0


@dataclass(frozen=True)
class Fit:
    """The state of the fit after a round.

    Attributes:
        covariance: Of the unknowns.
        offsets: (C,), each camera's frame number at the first camera's frame 0, in whole frames.
        places: (T, 2), of the lamp, in metres.
        errors: (C, T, 2), in pixels.
        kept: (C, T), the sightings that are no outliers.
        noise: The standard deviation of a sighting's x or y, in pixels.
        settled: Whether another round would change next to nothing.
    """

    model: RigModel
    unknowns: np.ndarray
    covariance: np.ndarray
    offsets: np.ndarray
    sightings: Sightings
    places: np.ndarray
    errors: np.ndarray
    kept: np.ndarray
    noise: float
    settled: bool


class _Adjustment:
    """Least squares over the cameras alone: the lamp's places are solved for inside (variable projection)."""

    def __init__(self, model: RigModel, sightings: Sightings, places: np.ndarray, noise: float) -> None:
        self.model, self.sightings, self.places, self.noise = model, sightings, places, noise
        self.means, self.deviations = model.prior()

    def _locate(self, unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.sightings.locate(self.model.cameras(unknowns), self.model.state(unknowns)[:, DELAY], self.places)

    def residuals(self, unknowns: np.ndarray) -> np.ndarray:
        errors = self._locate(unknowns)[1][self.sightings.seen]
        return np.concatenate([errors.ravel() / self.noise, (unknowns - self.means) / self.deviations])

    def jacobian(self, unknowns: np.ndarray) -> np.ndarray:
        # SciPy asks for this only at steps that it accepts, so a rejected one leaves the places alone.
        self.places, errors, slopes = self._locate(unknowns)
        direct = np.zeros((*errors.shape, self.model.size))
        state = self.model.state(unknowns)
        for index, column in np.argwhere(self.model.slots >= 0):
            row = state[index].copy()
            row[column] += _STEP
            nudged = self.sightings.errors(index, self.model.camera(index, row), row[DELAY], self.places)
            direct[index, ..., self.model.slots[index, column]] = (nudged - errors[index]) / _STEP
        direct -= slopes @ solve_per_instant(slopes, slopes, direct)
        rows = direct[self.sightings.seen].reshape(-1, self.model.size)
        return np.concatenate([rows / self.noise, np.diag(1 / self.deviations)])

    def solve(self, start: np.ndarray, loss: str) -> tuple[np.ndarray, np.ndarray, float]:
        """The best unknowns, their covariance, and the noise that is left."""
        # In steps from the start, since SciPy's first one is as long as the vector that it is given.
        scales = self.deviations.clip(0.1, 1) / 2
        found = least_squares(
            lambda step: self.residuals(start + step),
            np.zeros_like(start),
            lambda step: self.jacobian(start + step),
            loss=loss,
            x_scale=scales,
            ftol=1e-6,
            max_nfev=_EVALUATIONS,
        )
        squares = (self._locate(start + found.x)[1] ** 2).sum((0, 2))
        # The lamp's place takes two of each instant's degrees of freedom.
        noise = np.sqrt(np.median(squares / chdtri(2 * self.sightings.seen.sum(0) - 2, 0.5)))
        _, singular, axes = np.linalg.svd(found.jac, full_matrices=False)
        return start + found.x, (axes.T / singular**2) @ axes, max(float(noise), _MIN_NOISE)


def _in_company(kept: np.ndarray) -> np.ndarray:
    return kept & (kept.sum(0) > 1)


def _linked(sightings: Sightings, tracks: Sequence[LampTrack], links: Sequence[Link]) -> np.ndarray:
    kept, offsets = np.zeros_like(sightings.seen), offsets_along(links)
    for link in links:
        frames = tracks[link.first].frames[link.rows[0]] - offsets[link.first]
        kept[[link.first, link.second]] |= np.isin(sightings.frames, frames)
    return kept


def _sort_out(
    model: RigModel, unknowns: np.ndarray, sightings: Sightings, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lamp's places, the errors, and the sightings to keep. One that was rejected before may return."""
    cameras, delays = model.cameras(unknowns), model.state(unknowns)[:, DELAY]
    limit = max(_OUTLIER_DEVIATIONS * noise, _MIN_OUTLIER)
    places, errors, _ = sightings.locate(cameras, delays, sightings.guess_places(cameras, delays), limit)
    return places, errors, _in_company(sightings.seen & (np.linalg.norm(errors, axis=-1) < limit))


def _pair_closer(fit: Fit, tracks: Sequence[LampTrack]) -> tuple[np.ndarray, np.ndarray, Sightings] | None:
    """New offsets, unknowns and sightings, if a camera's delay makes another of its frames the better partner."""
    state = fit.model.state(fit.unknowns)
    shifts = np.where(np.abs(state[:, DELAY]) > _MAX_DELAY, state[:, DELAY].round(), 0).astype(np.int64)
    if not shifts.any():
        return None
    sightings = Sightings.pair(tracks, fit.offsets - shifts, fit.sightings.lamp_height)
    # Where only every tenth frame was saved, say, there is no such partner.
    if (sightings.seen.sum(1) < fit.sightings.seen.sum(1) / 2).any():
        return None
    state[:, DELAY] -= shifts
    return fit.offsets - shifts, fit.model.unknowns(state), sightings


def fit_rig(model: RigModel, tracks: Sequence[LampTrack], links: Sequence[Link]) -> Fit:
    """Fits the cameras and sorts out the outliers in turns. Whether the result means anything is left to the checks."""
    offsets, unknowns, noise = offsets_along(links), guess_poses(model, tracks, links), _FIRST_NOISE
    sightings = Sightings.pair(tracks, offsets, model.hand.lamp_height)
    kept = _linked(sightings, tracks, links)
    places = sightings.guess_places(model.cameras(unknowns), np.zeros(len(tracks)))
    for number in range(_ROUNDS):
        adjustment = _Adjustment(model, sightings.only(kept), places[kept.any(0)], noise)
        before, noise_before, kept_before = unknowns, noise, kept
        unknowns, covariance, noise = adjustment.solve(unknowns, "linear" if number > 1 else "soft_l1")
        places, errors, kept = _sort_out(model, unknowns, sightings, noise)
        settled = bool(
            number > 1
            and (np.abs(unknowns - before) < np.sqrt(covariance.diagonal()) / 2).all()
            and noise > 0.9 * noise_before
            and (kept != kept_before).mean() < 0.02
        )
        fit = Fit(model, unknowns, covariance, offsets, sightings, places, errors, kept, noise, settled)
        if settled or kept.sum(1).min() < MIN_PAIRS // 2:
            break
        path = sightings.frames[kept.any(0)], places[kept.any(0)]
        if number < _ROUNDS_WITH_NEW_MOTION:
            sightings = sightings.moving_through(*path)
        if closer := _pair_closer(fit, tracks):
            offsets, unknowns, sightings = closer[0], closer[1], closer[2].moving_through(*path)
            places, _, kept = _sort_out(model, unknowns, sightings, 2 * noise)
            if kept.sum(1).min() < MIN_PAIRS // 2:
                break
    return fit
