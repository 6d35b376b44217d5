"""The matcher, as a plain object and as an MMEngine model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModel
from torch import Tensor, nn

from ..files import naming
from ..geometry import Camera
from .appearance import CropEmbedder
from .fitting import Evidence, fit_prior, gather_evidence, mean_surprise
from .matching import Match, match_instants
from .options import Prior, Rules
from .structures import Instant

Views = Sequence[Any]
_BLOCK = 1024


class GeometricMatcher(BaseModel):
    """Finds which boxes of several calibrated cameras show one person. It works without any training.

    A camera's boxes are an array or tensor (N, 2 or more) that starts with their centres, in pixels.

    Args:
        distance, assignment, both_directions, reject, stray_density: See `Rules`.
        prior: Any of `Prior`'s values, such as `dict(person_height=1.45)`. A checkpoint or `fit` replaces them.
        appearance: The arguments of a `CropEmbedder`, for 'appearance' and 'fusion' on images.

    >>> from mvgeo_plugin.geometry import UnifiedCamera, looking_down
    >>> lens, down = [[750, 0, 512], [0, 750, 512], [0, 0, 1]], looking_down(0)
    >>> cameras = [UnifiedCamera(lens, 1.5, None, down, -down @ (x, 0, 3)) for x in (0, 5)]
    >>> people = [[1, 2, 0.85], [4, -1, 0.85]]
    >>> match = GeometricMatcher().match(cameras, [cameras[0].project(people)[0], cameras[1].project(people[1:])[0]])
    >>> match.count, match.pairs(0, 1).tolist()
    (2, [[1, 0]])
    """

    needs_checkpoint = False

    def __init__(
        self,
        distance: str = Rules.distance,
        assignment: str = Rules.assignment,
        both_directions: bool = Rules.both_directions,
        reject: bool = Rules.reject,
        stray_density: float = Rules.stray_density,
        prior: dict[str, float] | None = None,
        appearance: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.rules = Rules(str(distance).lower(), assignment, both_directions, reject, stray_density)
        self.prior = Prior(**(prior or {}))
        self.embedder = CropEmbedder(**appearance) if appearance and self.rules.needs_features else None
        # Optimizers and ranks refuse a model with nothing to train.
        self.idle = nn.Parameter(torch.zeros(()))
        self.evidence: dict[str, Evidence] = {}

    def match(self, cameras: Sequence[Camera], boxes: Views, features: Views | None = None) -> Match:
        """One instant: each camera's boxes, and for 'appearance' and 'fusion' their features (N, D)."""
        return next(self.match_all(cameras, [boxes], None if features is None else [features]))

    def match_all(
        self, cameras: Sequence[Camera], instants: Iterable[Views], features: Iterable[Views] | None = None
    ) -> Iterator[Match]:
        """Many instants, far faster than one by one. It reads a little ahead, and its memory stays constant."""
        return match_instants(cameras, instants, features, self.prior, self.rules)

    def fit(
        self,
        cameras: Sequence[Camera],
        instants: Sequence[Views],
        person_ids: Sequence[Views],
        features: Sequence[Views] | None = None,
    ) -> Prior:
        """Adopts the prior that best explains these instants, given each box's person."""
        self.prior = fit_prior(gather_evidence(cameras, instants, person_ids, features), self.prior)
        return self.prior

    def features(self, instant: Instant) -> list[np.ndarray]:
        if self.embedder is None:
            raise ValueError(f"distance={self.rules.distance!r} needs an `appearance` model in the config")
        self.embedder.move_to(self.idle.device)
        images = instant.load_images()
        with naming(f"Frame {instant.name}"):
            return self.embedder(instant.rig, images, instant.boxes)

    def predict(self, instants: Iterable[Instant]) -> Iterator[Instant]:
        """The instants, each with its `match`."""
        for rig, run in groupby(instants, lambda instant: instant.rig):
            # One by one with images, since reading ahead would hold them all.
            while block := list(islice(run, 1 if self.rules.needs_features else _BLOCK)):
                features = map(self.features, block) if self.rules.needs_features else None
                matches = self.match_all(rig, [instant.boxes for instant in block], features)
                for instant, match in zip(block, matches, strict=True):
                    instant.match = match
                    yield instant

    def loss(self, instants: Sequence[Instant]) -> dict[str, Tensor]:
        """Keeps the evidence for `PriorFitHook`. The loss, which has no gradient, is the true pairs' surprise."""
        for rig, run in groupby(instants, lambda instant: instant.rig):
            block = list(run)
            names, boxes, ids = zip(*((each.name, each.boxes, each.person_ids) for each in block), strict=True)
            features = list(map(self.features, block)) if self.rules.needs_features else None
            self.evidence |= zip(names, gather_evidence(rig, boxes, ids, features), strict=True)
        lines = np.concatenate([self.evidence[instant.name].lines for instant in instants])
        return {"loss_surprise": mean_surprise(lines, self.prior) + 0 * self.idle}

    def forward(self, data_samples: Sequence[Instant], mode: str = "predict") -> Any:
        return self.loss(data_samples) if mode == "loss" else list(self.predict(data_samples))

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name, value in asdict(self.prior).items():
            destination[prefix + name] = torch.tensor(value, dtype=torch.float64)

    def _load_from_state_dict(self, weights: dict[str, Any], prefix: str, *arguments: Any) -> None:
        stored = {name: float(weights.pop(prefix + name)) for name in asdict(self.prior) if prefix + name in weights}
        self.prior = replace(self.prior, **stored)
        super()._load_from_state_dict(weights, prefix, *arguments)
