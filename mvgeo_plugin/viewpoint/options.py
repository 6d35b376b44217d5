"""The settings of the scene models."""

from dataclasses import dataclass

from .proposals import GENERATORS

CHOICES = {
    "generator": ("geometry", *GENERATORS),
    "fusion": ("guarded", "published", "none"),
    "prior": ("uniform", "empirical"),
}


@dataclass(frozen=True)
class SceneOptions:
    """Args:
    bins: Of the viewpoint. Half as many, rounded up, are elongations.
    generator: One of the poster's, or 'geometry', which learns from the box itself and has no proposals.
    fusion: 'guarded' changes an angle only as far as held-out drives support; 'published' is the poster's.
    prior: Over the classes of the elongation and of the published fusion. 'uniform' suits MPPE.
    bandwidth: A factor on the elongation's kernels.
    """

    bins: int = 8
    generator: str = "geometry"
    fusion: str = "guarded"
    prior: str = "uniform"
    bandwidth: float = 1.0

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}; got {getattr(self, name)!r}")
        if not (isinstance(self.bins, int) and 2 <= self.bins <= 360 and self.bandwidth > 0):
            raise ValueError(f"bins must be a whole number from 2 to 360, and bandwidth above 0; got {self}")

    @property
    def needs_detections(self) -> bool:
        return self.generator == "hypotheses" or self.fusion == "published"
