import numpy as np
import pytest
import torch

from mvgeo_plugin.geometry import GroundArea, GroundGrid
from mvgeo_plugin.multiview.decoding import suppress
from mvgeo_plugin.multiview.heads import GroundFocalHead, GroundMSEHead, MVOTHead
from mvgeo_plugin.multiview.heatmaps import focal_loss, gaussian_map, offset_loss, peak_map

GRID = GroundGrid(GroundArea(-2, 2, 1, 4), 0.1)
CELLS = torch.cartesian_prod(torch.arange(30.0), torch.arange(40.0)).flip(1)


def predict(head, ground_map):
    torch.nn.init.ones_(head.to_map.weight)
    torch.nn.init.zeros_(head.to_map.bias)
    return head.to(ground_map.device).predict(ground_map[None, None], GRID)


def test_mass_decodes_to_metres_between_cells(device):
    people = torch.tensor([[-1.02, 1.77], [0.5, 3.01], [1.5, 1.5]], device=device)
    blobs = [gaussian_map(point[None], GRID.shape, 1.0) for point in GRID.to_cells(people)]
    density = sum(mass * blob / blob.sum() for mass, blob in zip((100, -60, 15), blobs, strict=True))
    prediction = predict(MVOTHead(1), density)
    torch.testing.assert_close(prediction["pred_instances"].positions.float(), people[:2], atol=0.005, rtol=0)
    assert prediction["candidates"].scores.tolist() == pytest.approx([1, 0.6, 0.15], abs=0.02)


@pytest.mark.parametrize(("head", "level"), [(MVOTHead, 0.0), (GroundMSEHead, 0.0), (GroundFocalHead, -6.0)])
@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_an_empty_scene_has_nobody(head, level, noise):
    found = predict(head(1), level + noise * torch.randn(GRID.shape))["pred_instances"]
    assert found.positions.shape == (0, 2)


def test_a_nan_map_is_an_error():
    with pytest.raises(ValueError, match="not finite"):
        predict(MVOTHead(1), torch.full(GRID.shape, torch.nan))


def test_suppression_equals_a_plain_loop():
    positions, scores, kept = 10 * torch.rand(200, 2), torch.rand(200), []
    for index in scores.argsort(descending=True).tolist():
        if all((positions[index] - positions[other]).norm() > 1 for other in kept):
            kept.append(index)
    assert suppress(positions, scores, 1.0).tolist() == kept


@pytest.mark.parametrize("reduce", ["amax", "sum"])
def test_gaussians_equal_the_dense_formula(reduce):
    points = torch.tensor([[0.2, -0.4], [20.5, 11.3], [22.0, 12.0], [39.5, 29.5]])
    expected = getattr(torch.exp(-torch.cdist(points, CELLS).square() / 8), reduce)(0).view(GRID.shape)
    torch.testing.assert_close(gaussian_map(points, GRID.shape, 2.0, reduce), expected, atol=4e-4, rtol=0)


def test_focal_loss_equals_mmdets():
    from mmdet.models.losses.gaussian_focal_loss import gaussian_focal_loss

    points, logits = torch.tensor([[3.2, 4.9], [30.0, 20.0]]), torch.randn(GRID.shape)
    target = gaussian_map(points.round(), GRID.shape, 2.5)
    expected = gaussian_focal_loss(logits.sigmoid(), target, reduction="sum") / 2
    torch.testing.assert_close(focal_loss(logits, peak_map(points, GRID.shape, 2.5)), expected)


def test_offsets_lead_from_the_cells_centre_to_the_person():
    head, person = GroundMSEHead(1, offsets=True), torch.tensor([[10.3, 5.8]])
    head.to_offsets.weight.data[:, 0, 0, 0], head.to_offsets.bias.data[:] = torch.tensor([0.3, -0.2]), 0
    ground_map = gaussian_map(person.round(), GRID.shape, 1.0)
    assert offset_loss(head.to_offsets(ground_map[None]), person) < 1e-6
    np.testing.assert_allclose(predict(head, ground_map)["pred_instances"].positions, GRID.to_metres(person), atol=1e-6)
