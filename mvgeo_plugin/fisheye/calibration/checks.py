"""Refusing a fit that the data do not fix, and warning of one that they contradict."""

from collections.abc import Sequence

import numpy as np

from ...geometry import Camera, in_image
from .fitting import Fit
from .pairing import MIN_PAIRS, Link
from .rig_model import HEIGHT
from .sensitivity import SMALL, plausible_rigs

_MIN_WIDTH = 0.05
_MIN_KEPT, _USUAL_KEPT = 0.5, 0.7
# As shares of the image's shorter side.
_MAX_NOISE, _USUAL_NOISE = 0.005, 0.0015
_MAX_DOUBT_DEGREES = 0.5
_MAX_MISFIT_TOLERANCES = 2
_SPREAD_OUT = "Move the lamp over the whole floor, below each camera and between them, on an irregular path."


def _width(places: np.ndarray) -> float:
    """The spread across the places' main direction, over that along it. A few strays do not count."""
    centred = places - np.median(places, 0)
    along = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    length, width = np.subtract(*np.percentile(along, [95, 5], axis=0))
    return float(width / max(length, 1e-9))


def _probe_pixels(camera: Camera) -> np.ndarray:
    """Pixels up to 60 degrees from the axis, all round it."""
    slant, turn = np.meshgrid(np.radians([0, 15, 30, 45, 60]), np.radians(np.arange(0, 360, 45)))
    rays = np.stack([np.sin(slant) * np.cos(turn), np.sin(slant) * np.sin(turn), np.cos(slant)], -1).reshape(-1, 3)
    pixels, valid = camera.with_pose(np.eye(3), np.zeros(3)).project(rays)
    on_image = valid & in_image(pixels, camera.image_size) if camera.image_size else valid
    return pixels[on_image if on_image.any() else valid]


def ray_doubts(fit: Fit) -> np.ndarray:
    """For each camera, the standard deviation in degrees of the direction in which its pixels look."""
    cameras = fit.model.cameras(fit.unknowns)
    probes = [_probe_pixels(camera) for camera in cameras]
    rays = [camera.lift(pixels)[0] for camera, pixels in zip(cameras, probes, strict=True)]
    squares = [
        [
            ((camera.lift(pixels)[0] - own) ** 2).sum(1).mean()
            for camera, pixels, own in zip(rig, probes, rays, strict=True)
        ]
        for rig in plausible_rigs(fit)
    ]
    return np.degrees(np.sqrt(np.mean(squares, 0)) / SMALL)


def _kept_shares(fit: Fit) -> np.ndarray:
    return fit.kept.sum(1) / fit.sightings.seen.sum(1).clip(1)


def _relative_noise(fit: Fit) -> float:
    return fit.noise / min(min(lens.image_size or (np.inf,)) for lens in fit.model.lenses)


def refuse_unsound(fit: Fit, links: Sequence[Link]) -> None:
    """Raises a ValueError that says why the fit cannot be trusted, if it cannot."""
    names = [lens.name for lens in fit.model.lenses]
    for name, kept in zip(names, fit.kept, strict=True):
        if kept.sum() >= MIN_PAIRS and _width(fit.places[kept]) < _MIN_WIDTH:
            raise ValueError(f"The points of {name} lie along one line, which cannot fix a camera. {_SPREAD_OUT}")
    for link in links:
        if link.rival is not None:
            raise ValueError(
                f"The lamp's path leaves the pairing open: frame 0 of {names[link.first]} could be frame "
                f"{link.offset} or {link.rival} of {names[link.second]}. Give the offsets, or record an irregular path."
            )
    causes = (
        "Check that the lamp stayed at one height, that the frame rates are equal, that no image is mirrored, and "
        "that the image size and the lens, or its field of view, are about right."
    )
    if fit.model.level:
        causes += " A camera may also be tilted: try without --level."
    for name, kept, share in zip(names, fit.kept.sum(1), _kept_shares(fit), strict=True):
        if kept < MIN_PAIRS or share < _MIN_KEPT:
            raise ValueError(f"Only {kept} sightings of {name} ({share:.0%}) agree with another camera. {causes}")
    if _relative_noise(fit) > _MAX_NOISE:
        raise ValueError(f"No rig explains the sightings: the best leaves {fit.noise:.1f} px of noise. {causes}")
    doubts = ray_doubts(fit)
    if not doubts.max() <= _MAX_DOUBT_DEGREES:
        raise ValueError(
            f"The points do not fix {names[doubts.argmax()]}: its rays are uncertain by {doubts.max():.2f} degrees, "
            f"and the limit is {_MAX_DOUBT_DEGREES:g}. {_SPREAD_OUT} A known lens or a baseline helps too."
        )
    if (low := fit.model.state(fit.unknowns)[:, HEIGHT] <= fit.sightings.lamp_height).any():
        raise ValueError(f"The fit puts {names[low.argmax()]} below the lamp. Are its images mirrored?")


def list_warnings(fit: Fit) -> list[str]:
    model = fit.model
    warnings = [
        f"The {name} was measured as {value:.3f} m, but the images and the other measurements pull it to "
        f"{fit.unknowns[slot]:.3f} m. Measure them all again."
        for name, (slot, value) in model.measured.items()
        if abs(fit.unknowns[slot] - value) > _MAX_MISFIT_TOLERANCES * model.hand.tolerance
    ]
    warnings += [
        f"Only {share:.0%} of the sightings of {lens.name} were kept. See in the plot whether the rest lie together."
        for lens, share in zip(model.lenses, _kept_shares(fit), strict=True)
        if share < _USUAL_KEPT
    ]
    if _relative_noise(fit) > _USUAL_NOISE:
        warnings.append(f"{fit.noise:.1f} px is much noise. A pattern in the plot means that the lens does not fit.")
    if not fit.settled:
        warnings.append("The fit was still changing when it stopped.")
    return warnings
