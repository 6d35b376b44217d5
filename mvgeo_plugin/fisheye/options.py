"""What the matcher believes of people and detections, and how it matches them."""

import math
from dataclasses import asdict, dataclass

import numpy as np

PIXEL_DISTANCES = ("ppd", "psmd", "pstd", "cbd")
DISTANCES = ("likelihood", "fusion", "appearance", *PIXEL_DISTANCES)
_SWEEP_BELOW, _SWEEP_ABOVE, _SWEEP_STEPS = 0.42, 0.38, 21


@dataclass(frozen=True)
class Prior:
    """A box's centre shows the point at half of its person's height. `fit_prior` finds these from labels.

    Attributes:
        person_height: The mean, in metres.
        height_spread: Its spread, in metres. The default is twice that of adults, since some sit.
        ray_noise_deg: The error of a centre that is the same in pixels at any distance.
        body_noise: The error that is the same in metres, from posture and occlusion.
        temperature: The difference in cosine similarity that makes one partner e times as likely as another.
    """

    person_height: float = 1.70
    height_spread: float = 0.20
    ray_noise_deg: float = 0.4
    body_noise: float = 0.04
    temperature: float = 0.1

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < math.inf:
                raise ValueError(f"{name} must be positive, got {value}")
        if self.person_height > 10:
            raise ValueError(f"person_height is in metres, got {self.person_height}")


@dataclass(frozen=True)
class Rules:
    """Attributes:
    distance: One of `DISTANCES`; docs/fisheye.md has the formulas.
    assignment: 'optimal' or 'greedy'.
    both_directions: Whether a distance in pixels adds the way back, from the later camera to the earlier.
    reject: Whether a box may stay unmatched while the other camera has one left. Counting needs it.
    stray_density: How many boxes without a partner lie on a square metre. More rejects more.
    """

    distance: str = "likelihood"
    assignment: str = "optimal"
    both_directions: bool = True
    reject: bool = True
    stray_density: float = 0.01

    def __post_init__(self) -> None:
        for name, known in (("distance", DISTANCES), ("assignment", ("optimal", "greedy"))):
            if getattr(self, name) not in known:
                raise ValueError(f"{name} must be one of {', '.join(known)}, got {getattr(self, name)!r}")
        if not 0 < self.stray_density < math.inf:
            raise ValueError(f"stray_density must be positive, got {self.stray_density}")

    @property
    def needs_features(self) -> bool:
        return self.distance in ("fusion", "appearance")

    @property
    def gives_odds(self) -> bool:
        return self.distance in ("likelihood", "fusion")

    @property
    def is_joint(self) -> bool:
        """Odds add up over pairs, so they let all cameras be matched at once."""
        return self.gives_odds and self.assignment == "optimal"

    def heights(self, prior: Prior) -> np.ndarray:
        """Those that are tried. For people of 1.70 m, the sweep is the paper's: 1.28 to 2.08 m in steps of 4 cm."""
        if self.distance in PIXEL_DISTANCES[1:]:
            return prior.person_height + np.linspace(-_SWEEP_BELOW, _SWEEP_ABOVE, _SWEEP_STEPS)
        return np.array([prior.person_height])
