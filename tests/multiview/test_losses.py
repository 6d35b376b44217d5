import json
import math

import numpy as np
import ot
import pytest
import torch

from mvgeo_plugin.geometry import Rig, load_cameras
from mvgeo_plugin.multiview import MVOTLoss
from mvgeo_plugin.multiview.costs import COSTS
from mvgeo_plugin.multiview.losses import FUSIONS
from mvgeo_plugin.multiview.transport import annealing_schedule, solve_annealed

SHAPE = (12, 17)
PEOPLE = torch.tensor([[2.3, 3.1], [14.0, 9.5], [8.2, 2.0], [9.0, 8.4]], dtype=torch.float64)
CAMERAS = torch.tensor([[-4.0, 1.0], [20.0, 15.0], [7.0, -6.0]], dtype=torch.float64)
CELLS = torch.tensor([(column, row) for row in range(SHAPE[0]) for column in range(SHAPE[1])]).double() / 17


def naive_costs(kind, alpha):
    """(cameras, cells, people), one covariance matrix at a time."""
    costs = torch.empty(len(CAMERAS), len(CELLS), len(PEOPLE), dtype=torch.float64)
    for k, camera in enumerate(CAMERAS / 17):
        distances = (PEOPLE / 17 - camera).norm(dim=1)
        for j, person in enumerate(PEOPLE / 17):
            growth = math.exp(alpha * (distances[j] - distances.min()) / (distances.max() - distances.min() + 1e-8))
            variances = {"E": [1, 1], "MV": [1, 1.2], "ED": [1 / growth] * 2, "M": [1, growth]}[kind]
            x, y = ((person - camera) / distances[j]).tolist()
            rotation = CELLS.new_tensor([[x, -y], [y, x]])
            inverse = (rotation @ CELLS.new_tensor(variances).diag() @ rotation.T).inverse()
            costs[k, :, j] = (((CELLS - person) @ inverse * (CELLS - person)).sum(1) + 1e-8).sqrt().exp() - 1
    return costs


def naive_loss(density, cost, tau, eps=1e-4, rho=0.5):
    """The formulas of docs/mvot_loss.md as they stand, with log-sum-exp and autograd."""
    a, b = density.abs().flatten(), cost.new_full((cost.shape[1],), 100.0)
    points = torch.cat([CELLS, PEOPLE / 17])
    diameter = float((points.amax(0) - points.amin(0)).norm())
    temperatures = [diameter, *(diameter * 0.75**t for t in range(99) if diameter * 0.75**t > eps), eps]

    def update(f, g, e):
        damping = -e / (1 + e / rho)
        return (
            damping * (b.log() + (g - cost) / e).logsumexp(1),
            damping * (a.log()[:, None] + (f[:, None] - cost) / e).logsumexp(0),
        )

    with torch.no_grad():
        f, g = update(torch.zeros_like(a), torch.zeros_like(b), diameter)
        for e in temperatures:
            new_f, new_g = update(f, g, e)
            f, g = (f + new_f) / 2, (g + new_g) / 2
        f, g = update(f, g, eps)
    plan = ((f[:, None] + g - cost) / eps).exp() * a[:, None] * b
    transport = (rho + eps / 2) * (a @ (1 - (-f / rho).exp()) + b @ (1 - (-g / rho).exp()))
    pixel, point = (a - plan.sum(1).detach()).square().mean(), (plan.sum(0) - b).abs().mean()
    return transport + tau * (pixel + point) + eps * ((plan + 1e-20) * (plan + 1e-20).log()).mean()


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("kind", COSTS)
def test_equals_the_naive_formulas(kind, fusion, device):
    density = (3 * torch.randn(SHAPE, dtype=torch.float64)).requires_grad_()
    costs, distances = naive_costs(kind, alpha=1.0), torch.cdist(PEOPLE, CAMERAS) / 17
    visible = torch.tensor([[0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]]).bool()
    logits = torch.randn(4, 3, dtype=torch.float64)
    weights = {
        "closest": (-1e9 * distances).softmax(1),
        "closest_visible": (-1e9 * (distances + 10 * ~visible)).softmax(1),
        "soft": (-distances / 0.1).softmax(1),
        "confidence": logits.softmax(1),
    }
    problems = costs if fusion == "average" else [(costs * weights[fusion].T[:, None]).sum(0)]
    expected = torch.stack([naive_loss(density, cost, tau=2) for cost in problems]).mean()

    loss = MVOTLoss(kind, fusion, alpha=1.0, tau=2)(density[None].to(device), [PEOPLE], [CAMERAS], [visible], [logits])
    assert loss.item() == pytest.approx(expected.item(), rel=1e-7)
    torch.testing.assert_close(
        *(torch.autograd.grad(value, density)[0] for value in (loss, expected)), rtol=1e-5, atol=1e-6
    )


@pytest.mark.parametrize(
    ("frame", "m_loss", "norm", "total", "e_loss"),
    [(105, 236.941, 25.281, 2795.0, 237.149), (45, 409.974, 36.466, -6452.4, 410.272)],
)
def test_reference_values_of_the_release(real_data, device, frame, m_loss, norm, total, e_loss):
    root = real_data / "multiview" / "Wildtrack"
    labels = json.loads((root / "annotations_positions" / f"{frame:08d}.json").read_text())
    # The release's rows follow x.
    people = torch.tensor([divmod(person["positionID"], 480) for person in labels]) / 4
    cameras = (10 * (Rig(load_cameras(root, "cm")).centres[:, :2] - torch.tensor([-3, -9]))).flip(1)
    density = torch.full((1, 120, 360), 0.05, device=device, requires_grad=True)
    loss = MVOTLoss()(density, [people], cameras[None])
    loss.backward()
    found = (loss, density.grad.norm(), density.grad.sum(), MVOTLoss("E")(density, [people]))
    assert [value.item() for value in found] == pytest.approx([m_loss, norm, total, e_loss], rel=1e-4)


def test_the_converged_plan_equals_pot():
    density = 4 * torch.rand(SHAPE, dtype=torch.float64)
    cost = naive_costs("E", 0)[0].numpy()
    expected = ot.sinkhorn_unbalanced(
        density.flatten().numpy(),
        np.full(4, 100.0),
        cost,
        0.02,
        0.5,
        reg_type="kl",
        numItermax=10**5,
        stopThr=1e-13,
    )
    (plan,) = MVOTLoss("E", solver="converged", epsilon=0.02, tolerance=1e-10).solve(density[None], [PEOPLE]).plans
    np.testing.assert_allclose(plan.flatten(1).T, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_the_converged_plan_is_optimal_at_the_default_epsilon():
    """POT fails here, so check that no entry of the plan can lower the objective."""
    density = 4 * torch.rand(SHAPE, dtype=torch.float64) + 0.1
    plan = MVOTLoss("E", solver="converged").solve(density[None], [PEOPLE]).plans[0].flatten(1).T
    a = density.view(-1, 1)
    marginals = (plan.sum(1, keepdim=True) / a).log() + (plan.sum(0) / 100).log()
    slope = naive_costs("E", 0)[0] + 1e-4 * (plan / (100 * a)).log() + 0.5 * marginals
    assert slope[plan > 1e-12].abs().max() < 1e-5 and slope.min() > -1e-5


def test_the_iterations_never_read_from_the_device():
    # Meta tensors have no values, so any read of one raises.
    cost, a = torch.empty(5, 99, device="meta"), torch.empty(99, device="meta")
    assert solve_annealed(cost, a, 100.0, annealing_schedule(1.0, 1e-4, 0.75), 0.5).kernel.shape == (5, 99)


def test_a_ragged_batch_is_the_mean_of_its_samples():
    density, loss = torch.rand(3, *SHAPE), MVOTLoss(alpha=1.0)
    people, cameras = [PEOPLE, PEOPLE[:0], PEOPLE[:1].numpy()], [CAMERAS, CAMERAS[:1], CAMERAS[1:]]
    singles = [loss(density[[index]], [people[index]], [cameras[index]]) for index in range(3)]
    result = loss.solve(density, people, cameras)
    torch.testing.assert_close(result.loss, torch.stack(singles).mean())
    assert [plan.shape for plan in result.plans] == [(4, *SHAPE), (0, *SHAPE), (1, *SHAPE)]


def test_no_people_pushes_every_cell_to_zero():
    density = torch.randn(1, *SHAPE, requires_grad=True)
    loss = MVOTLoss(tau=2)(density, [PEOPLE[:0]], [CAMERAS])
    loss.backward()
    torch.testing.assert_close(loss, 5 * density.abs().mean())
    assert torch.equal(density.grad.sign(), density.sign())


@pytest.mark.parametrize("solver", ["annealed", "converged"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("level", [0.0, 0.01])
@pytest.mark.parametrize("camera", [(9.0, 5.0), (-3.0, 0.0)], ids=["overhead", "aside"])
def test_one_person_draws_mass_most_strongly_to_their_cell(camera, level, dtype, solver, device):
    density = torch.full((1, *SHAPE), level, dtype=dtype, device=device, requires_grad=True)
    loss = MVOTLoss(solver=solver)(density, [[[9.0, 5.0]]], [[camera]])
    loss.backward()
    assert loss.isfinite() and loss > 0 and density.grad.isfinite().all()
    assert density.grad[0, 5, 9] == density.grad.min() < min(0, density.grad[0, 0, 0])


def test_descent_gathers_each_persons_mass():
    density = torch.full((1, *SHAPE), 0.5, requires_grad=True)
    optimizer = torch.optim.Adam([density], 0.5)
    for _ in range(150):
        optimizer.zero_grad()
        MVOTLoss(tau=0.1)(density, [PEOPLE], [CAMERAS]).backward()
        optimizer.step()
    near = torch.cdist(PEOPLE, 17 * CELLS).lt(2).float() @ density.detach().abs().flatten()
    assert ((near > 60) & (near < 120)).all()


def test_confidence_gets_the_gradient_of_the_transport_cost():
    density, loss = (
        torch.rand(1, *SHAPE).double(),
        MVOTLoss(fusion="confidence", alpha=2.0, tau=0, solver="converged", epsilon=0.01),
    )
    logits, step = torch.randn(4, 3).double().requires_grad_(), 1e-4 * torch.randn(4, 3).double()

    def transport(values):
        return loss.solve(density, [PEOPLE], [CAMERAS], confidence=[values]).transport

    slope = (torch.autograd.grad(transport(logits), logits)[0] * step).sum()
    assert slope.item() == pytest.approx((transport(logits + step) - transport(logits - step)).item() / 2, rel=0.02)


def test_autocast_and_no_grad_are_respected():
    density = torch.rand(1, *SHAPE, requires_grad=True)
    with torch.autocast("cpu", torch.bfloat16), torch.no_grad():
        loss = MVOTLoss()(density, [PEOPLE], [CAMERAS])
        assert not torch.is_grad_enabled()
    assert loss == MVOTLoss()(density, [PEOPLE], [CAMERAS]) and not loss.requires_grad


@pytest.mark.parametrize("name", ["density", "people", "cameras"])
def test_a_nan_is_an_error_that_says_so(name):
    arguments = dict(density=torch.rand(1, *SHAPE), people=PEOPLE[None].clone(), cameras=CAMERAS[None].clone())
    arguments[name][0, 1, 1] = math.nan
    with pytest.raises(ValueError, match=f"{name}.* contains NaN"):
        MVOTLoss()(**arguments)


def test_missing_and_oversized_input_is_refused():
    with pytest.raises(ValueError, match="needs `visible`"):
        MVOTLoss(fusion="closest_visible")(torch.rand(1, *SHAPE), [PEOPLE], [CAMERAS])
    with pytest.raises(ValueError, match="exceed the limit"):
        MVOTLoss("E")(torch.rand(1, 1000, 1000), [torch.rand(600, 2)])
    with pytest.raises(ValueError, match="cost must be one of E, MV, ED, M"):
        MVOTLoss("X")
