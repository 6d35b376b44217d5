"""Rough poses for the fit to start from."""

from collections.abc import Sequence

import numpy as np

from .pairing import Link
from .rig_model import HEIGHT, SCALE, YAW, RigModel, X, Y
from .tracks import LampTrack

_MIN_DESCENT = 0.05


def guess_poses(model: RigModel, tracks: Sequence[LampTrack], links: Sequence[Link]) -> np.ndarray:
    """The unknowns of level cameras whose views of the lamp's plane are laid on each other, link by link."""
    heights = model.hand.heights_of(len(tracks))
    heights = np.where(np.isnan(heights), np.nanmean(heights), heights)
    state = np.zeros(model.slots.shape)
    # The strongest link has the last word.
    for link in sorted(links, key=lambda link: link.score):
        state[slice(None) if model.fit_lenses == "shared" else link.first, SCALE] = np.log(link.zoom[0])
        state[link.second, SCALE] = np.log(link.zoom[1])

    def on_plane(camera: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions as x + iy from below the camera, and the order of their variances."""
        x, y, z = model.camera(camera, state[camera]).lift(tracks[camera].pixels[rows])[0].T
        descent = (-z).clip(_MIN_DESCENT)
        return (x + 1j * y) / descent * (heights[camera] - model.hand.lamp_height), descent**-4

    places, turns = np.zeros(len(tracks), complex), np.ones(len(tracks), complex)
    for link in links:
        (first, first_variance), (second, second_variance) = map(on_plane, (link.first, link.second), link.rows)
        first, weights = places[link.first] + turns[link.first] * first, 1 / (first_variance + second_variance)
        first_mean, second_mean = np.average(first, weights=weights), np.average(second, weights=weights)
        turns[link.second] = np.exp(1j * np.angle(np.vdot(second - second_mean, weights * (first - first_mean))))
        places[link.second] = first_mean - turns[link.second] * second_mean
    onto_x_axis = np.exp(-1j * np.angle(places[1]))
    places, turns = places * onto_x_axis, turns * onto_x_axis
    state[:, [X, Y, HEIGHT, YAW]] = np.column_stack([places.real, places.imag, heights, np.angle(turns)])
    return model.unknowns(state)
