"""How far noise, or a slip of the tape, moves what a calibration is used for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from ...geometry import Camera
from .fitting import Fit
from .rig_model import HEIGHT

BODY_CENTRE = 0.85
SLIP = 0.05
_PROBES, _DRAWS = 200, 24
# Changes are made this small and scaled up again, so that even a huge one gives a camera.
SMALL = 1e-4


@dataclass(frozen=True)
class Effect:
    """Root mean squares over the places that the lamp visited.

    Attributes:
        pixels: The error of a body's centre that is mapped from one camera into another.
        metres: The error of its position in the room.
    """

    pixels: float
    metres: float


def plausible_rigs(fit: Fit) -> Iterator[list[Camera]]:
    """Rigs that differ from the fitted one by `SMALL` times a draw from the fit's uncertainty."""
    variances, axes = np.linalg.eigh(fit.covariance)
    for draw in np.random.default_rng(0).normal(size=(_DRAWS, fit.model.size)):
        yield fit.model.cameras(fit.unknowns + SMALL * axes @ (np.sqrt(variances.clip(0)) * draw))


def _effect(fit: Fit, rigs: Sequence[Sequence[Camera]]) -> Effect:
    used = np.flatnonzero(fit.kept.any(0))
    used = used[:: -(-len(used) // _PROBES)]
    fitted = fit.model.cameras(fit.unknowns)
    # A table-top rig has no room for a person.
    clear = fit.model.state(fit.unknowns)[:, HEIGHT].min() > 1.5 * BODY_CENTRE
    height = BODY_CENTRE if clear else fit.sightings.lamp_height
    points, kept = np.column_stack([fit.places[used], np.full(len(used), height)]), fit.kept[:, used]
    views = np.array([camera.project(points)[0] for camera in fitted])
    pixels, metres = [], []
    for rig in rigs:
        lifted = np.array([camera.lift_to_height(view, height)[0] for camera, view in zip(rig, views, strict=True)])
        metres.append((lifted - points)[kept])
        mapped = np.array([camera.project(lifted)[0] for camera in rig]) - views[:, None]
        pixels += [mapped[to, source, kept[to] & kept[source]] for to, source in permutations(range(len(rig)), 2)]
    return Effect(*(float(np.sqrt((np.concatenate(errors) ** 2).sum(1).mean())) / SMALL for errors in (pixels, metres)))


def expected_error(fit: Fit) -> Effect:
    """What the noise and the tape's tolerance leave, if the lens model is right."""
    return _effect(fit, list(plausible_rigs(fit)))


def slip_effects(fit: Fit) -> dict[str, Effect]:
    """What it would change if a hand measurement were `SLIP` metres larger, to first order."""
    model = fit.model
    pulls = {name: fit.covariance[slot] / model.hand.tolerance**2 for name, (slot, _) in model.measured.items()}
    all_heights = sum(pull for name, pull in pulls.items() if name != "baseline")
    # A higher lamp is as good as lower cameras, in a rig that is then raised with it.
    raised = np.isin(np.arange(model.size), model.slots[:, HEIGHT])
    pulls |= {"all heights of cameras": all_heights, "height of the lamp": raised - all_heights}
    return {name: _effect(fit, [model.cameras(fit.unknowns + SMALL * SLIP * pull)]) for name, pull in pulls.items()}
