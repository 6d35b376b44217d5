"""The loss of Zhang, Zhang, Chan and Huang, "Mahalanobis Distance-based Multi-view Optimal Transport for
Multi-view Crowd Localization" (ECCV 2024). docs/mvot_loss.md has the formulas and our departures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..geometry.arrays import as_float_tensor
from .costs import COSTS, RayCost, cost_matrix
from .transport import annealing_schedule, solve_annealed
from .transport_newton import NEWTON_DECAY, solve_converged

FUSIONS = ("closest", "closest_visible", "average", "soft", "confidence")
SOLVERS = ("annealed", "converged")
MAX_PAIRS = 2**29
# A map with less than this share of one person's mass is topped up to it, evenly. The gradient grows as
# 1 / sqrt(mass), and would otherwise overflow half precision.
_LEAST_MASS = 1e-5


@dataclass(frozen=True)
class MVOTResult:
    """The loss and its parts, each a mean over the batch.

    Attributes:
        loss: transport + tau * (pixel + point) + epsilon * entropy.
        plans: For each sample, the mass that each cell sends to each person, (M, H, W). With 'average'
            fusion, the mean of the cameras' plans.
    """

    loss: Tensor
    transport: Tensor
    pixel: Tensor
    point: Tensor
    entropy: Tensor
    plans: list[Tensor]


class _Scene(NamedTuple):
    """One sample's people (M, 2) and cameras (K, 2), and what the fusion knows of each pair (M, K)."""

    people: Tensor
    cameras: Tensor
    pairs: Tensor | None


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def _check_finite(values: Tensor, what: str) -> None:
    if not values.isfinite().all():
        raise ValueError(f"{what} contains {'NaN' if values.isnan().any() else 'an infinite value'}")


def _positions(values: Any, density: Tensor, what: str) -> Tensor:
    """Checked (column, row) positions, in units of the map's long side."""
    positions = as_float_tensor(values).detach().to(density)
    if positions.numel() and (positions.ndim != 2 or positions.shape[1] != 2):
        raise ValueError(f"{what} must have shape (n, 2), got {tuple(positions.shape)}")
    _check_finite(positions, what)
    return positions.reshape(-1, 2) / max(density.shape[-2:])


class MVOTLoss(nn.Module):
    """Transports a predicted ground density to the people's positions, at a cost shaped by camera rays.

    Args:
        cost: 'E', 'MV', 'ED' or 'M'; see `RayCost`.
        fusion: How the cameras' costs combine. 'closest': each person takes the nearest camera's.
            'closest_visible': the nearest among those that see the person. 'average': one problem for each
            camera, and the mean loss. 'soft': a softmax over -distance / `softness` mixes the costs.
            'confidence': a softmax over given logits mixes them, and the logits get a gradient.
        alpha: How fast the variances of ED and M change with distance.
        tau: The weight of the pixel and point terms.
        variances: MV's variances along and across the ray.
        softness: The temperature of 'soft', as a share of the map's long side.
        solver: 'annealed' follows the authors' release. 'converged' finds the optimum.
        epsilon: The weight of the entropy.
        rho: The weight of the marginals.
        decay: The ratio of successive temperatures in 'annealed'.
        tolerance: The relative error at which 'converged' stops.
        person_mass: The mass of one person.
        loss_weight: A factor on the loss.

    Example:
        >>> density = torch.rand(2, 30, 40, requires_grad=True)
        >>> people = [torch.tensor([[5.0, 7.5], [30.0, 20.0]]), torch.empty(0, 2)]
        >>> cameras = torch.tensor([[-10.0, 0.0], [50.0, 35.0]]).expand(2, 2, 2)
        >>> MVOTLoss()(density, people, cameras).backward()
    """

    def __init__(
        self,
        cost: str = "M",
        fusion: str = "closest",
        alpha: float = 0.05,
        tau: float = 1.0,
        variances: Sequence[float] = (1.0, 1.2),
        softness: float = 0.1,
        solver: str = "annealed",
        epsilon: float = 1e-4,
        rho: float = 0.5,
        decay: float = 0.75,
        tolerance: float = 1e-6,
        person_mass: float = 100.0,
        loss_weight: float = 1.0,
    ) -> None:
        super().__init__()
        _check_choice("cost", cost, COSTS)
        _check_choice("fusion", fusion, FUSIONS)
        _check_choice("solver", solver, SOLVERS)
        if len(variances) != 2 or not min(variances) > 0:
            raise ValueError(f"variances must be two positive numbers, got {variances}")
        positive = dict(softness=softness, epsilon=epsilon, rho=rho, tolerance=tolerance, person_mass=person_mass)
        for name, value in positive.items():
            if not 0 < value < math.inf:
                raise ValueError(f"{name} must be positive, got {value}")
        if not (0 < decay < 1 and tau >= 0 and abs(alpha) <= 20):
            raise ValueError(f"Expected 0 < decay < 1, tau >= 0 and |alpha| <= 20, got {decay=}, {tau=}, {alpha=}")
        self.ray_cost = RayCost(cost, alpha, (variances[0], variances[1]))
        self.fusion = fusion
        self.tau = tau
        self.softness = softness
        self.solver = solver
        self.epsilon = epsilon
        self.rho = rho
        self.decay = decay if solver == "annealed" else NEWTON_DECAY
        self.tolerance = tolerance
        self.person_mass = person_mass
        self.loss_weight = loss_weight

    def forward(
        self, density: Any, people: Any, cameras: Any = None, visible: Any = None, confidence: Any = None
    ) -> Tensor:
        """The mean loss over the batch.

        Args:
            density: (B, H, W) or (B, 1, H, W). Its absolute value is the mass; exact zeros take no part.
            people: B arrays (M, 2) of (column, row), in cells. Whole numbers are cell centres.
            cameras: (B, K, 2), or B arrays (K, 2): the cameras' ground positions, alike. E needs none.
            visible: For 'closest_visible': B boolean arrays (M, K). Where a person is seen by no camera,
                the closest of all is taken.
            confidence: For 'confidence': B tensors (M, K) of logits.
        """
        return self._evaluate(density, people, cameras, visible, confidence, keep_plans=False).loss

    def solve(
        self, density: Any, people: Any, cameras: Any = None, visible: Any = None, confidence: Any = None
    ) -> MVOTResult:
        """Like `forward`, with the loss's terms and the transport plans."""
        return self._evaluate(density, people, cameras, visible, confidence, keep_plans=True)

    def extra_repr(self) -> str:
        return f"cost={self.ray_cost.kind}, fusion={self.fusion}, alpha={self.ray_cost.alpha}, tau={self.tau}"

    def _evaluate(
        self, density: Any, people: Any, cameras: Any, visible: Any, confidence: Any, keep_plans: bool
    ) -> MVOTResult:
        maps = as_float_tensor(density)
        maps = maps[:, 0] if maps.ndim == 4 and maps.shape[1] == 1 else maps
        if maps.ndim != 3 or not maps.numel():
            raise ValueError(f"density must have shape (B, H, W), none of them 0, got {tuple(maps.shape)}")
        _check_finite(maps, "density")

        scenes = self._scenes(maps, people, cameras, visible, confidence)
        with torch.autocast(maps.device.type, enabled=False):
            results = [self._sample(*sample, keep_plans) for sample in zip(maps, scenes, strict=True)]
        transport, pixel, point, entropy = torch.stack([terms for terms, _ in results]).mean(0)
        loss = self.loss_weight * (transport + self.tau * (pixel + point) + self.epsilon * entropy)
        return MVOTResult(loss, transport, pixel, point, entropy, [plan for _, plan in results if plan is not None])

    def _scenes(self, maps: Tensor, people: Any, cameras: Any, visible: Any, confidence: Any) -> list[_Scene]:
        needed = {"people": people}
        if self.ray_cost.kind != "E":
            needed["cameras"] = cameras
        pair_name = {"closest_visible": "visible", "confidence": "confidence"}.get(self.fusion)
        if pair_name and "cameras" in needed:
            needed[pair_name] = visible if pair_name == "visible" else confidence
        for name, values in needed.items():
            if values is None or len(values) != len(maps):
                got = "none" if values is None else len(values)
                raise ValueError(f"{self} needs `{name}` for each of the {len(maps)} samples, got {got}")

        scenes = []
        for index in range(len(maps)):
            positions = _positions(people[index], maps, f"people[{index}]")
            if len(positions) * maps[0].numel() > MAX_PAIRS:
                raise ValueError(
                    f"{len(positions)} people on {maps[0].numel()} cells exceed the limit of "
                    f"{MAX_PAIRS} pairs. Crop the map, or use larger cells."
                )
            # E is the same from anywhere, so one imagined camera serves.
            centres = _positions(cameras[index] if "cameras" in needed else [[0, 0]], maps, f"cameras[{index}]")
            if not len(centres):
                raise ValueError(f"cameras[{index}] is empty")
            pairs = None
            if pair_name in needed and len(positions):
                pairs = as_float_tensor(needed[str(pair_name)][index]).to(maps)
                if pairs.shape != (len(positions), len(centres)):
                    raise ValueError(
                        f"{pair_name}[{index}] must have shape (people, cameras) = "
                        f"{(len(positions), len(centres))}, got {tuple(pairs.shape)}"
                    )
                _check_finite(pairs, f"{pair_name}[{index}]")
            scenes.append(_Scene(positions, centres, pairs))
        return scenes

    def _sample(self, density: Tensor, scene: _Scene, keep_plan: bool) -> tuple[Tensor, Tensor | None]:
        """One sample's four terms, and its plan if wanted."""
        plan = density.new_zeros(len(scene.people), density.numel()) if keep_plan else None
        if not len(scene.people):
            terms = density.abs().mean() * density.new_tensor([1, 1, 1, 0])
            return terms, None if plan is None else plan.unflatten(1, density.shape)

        # Unlike abs, this lets a gradient through at 0.
        mass = torch.where(density < 0, -density, density).flatten()
        mass = mass + (_LEAST_MASS * self.person_mass - mass.detach().sum()).clamp(min=0) / len(mass)
        support = mass.nonzero()[:, 0]
        a = mass[support]
        width = density.shape[1]
        cells = torch.stack([support % width, support // width]).to(a) / max(density.shape)
        low, high = torch.cat([cells, scene.people.T], 1).aminmax(dim=1)
        temperatures = annealing_schedule(float((high - low).norm()), self.epsilon, self.decay)

        problems = []
        for cost in self._costs(cells, scene):
            terms, kernel = self._terms(cost, a, temperatures)
            problems.append(terms)
            if plan is not None:
                plan.index_add_(1, support, kernel * (self.person_mass * a.detach()))
        return torch.stack(problems).mean(0), None if plan is None else (plan / len(problems)).unflatten(
            1, density.shape
        )

    def _costs(self, cells: Tensor, scene: _Scene) -> Iterator[Tensor]:
        """The cost matrix (M, N) of each transport problem that the fusion asks for."""
        rays = scene.people[:, None] - scene.cameras
        distances = rays.norm(dim=-1)
        whitening = self.ray_cost.whitening(rays)
        per_camera = (cost_matrix(cells, scene.people, matrices) for matrices in whitening.unbind(1))
        if self.fusion == "average" or (len(scene.cameras) == 1 and scene.pairs is None):
            yield from per_camera
        elif self.fusion in ("soft", "confidence"):
            weights = (-distances / self.softness if scene.pairs is None else scene.pairs).softmax(1)
            mixed = next(per_camera) * weights[:, :1]
            for weight, cost in zip(weights.T[1:], per_camera, strict=True):
                mixed.addcmul_(cost, weight[:, None])
            yield mixed
        else:
            if scene.pairs is not None:
                seen = scene.pairs.bool()
                distances = distances.where(seen | ~seen.any(1, keepdim=True), math.inf)
            chosen = whitening.take_along_dim(distances.argmin(1)[:, None, None, None], 1)
            yield cost_matrix(cells, scene.people, chosen[:, 0])

    def _terms(self, cost: Tensor, a: Tensor, temperatures: list[float]) -> tuple[Tensor, Tensor]:
        """The transport, pixel, point and entropy terms of one problem, and its kernel."""
        b, epsilon, rho = self.person_mass, self.epsilon, self.rho
        if self.solver == "annealed":
            f, g, kernel = solve_annealed(cost, a, b, temperatures, rho)
        else:
            f, g, kernel = solve_converged(cost, a, b, temperatures, rho, self.tolerance)

        sent_share = b * kernel.sum(0)
        spent = b * (kernel * cost).sum(0)
        transport = -(rho + epsilon / 2) * (a @ torch.expm1(-f / rho) + b * torch.expm1(-g / rho).sum())
        # By the envelope theorem the plan is the gradient in the cost, which reaches the confidences.
        transport = transport + a.detach() @ (spent - spent.detach())
        pixel = (a - a.detach() * sent_share).square().mean()
        point = b * (kernel @ a - 1).abs().mean()
        # log P = log a + log b + (f + g - C) / epsilon, so the sum of P log P needs no logarithm of the plan.
        exponents = (f * sent_share + b * (kernel.T @ g) - spent.detach()) / epsilon
        entropy = a @ (sent_share * torch.log(a * b + 1e-20) + exponents) / kernel.numel()
        return torch.stack([transport, pixel, point, entropy]), kernel
