"""The parts taken from SHOT and MVDeTr."""

import pytest
import torch
from torch.nn.functional import conv2d

from mvgeo_plugin.geometry import GroundGrid
from mvgeo_plugin.multiview.datasets import TerraceDataset
from mvgeo_plugin.multiview.height_selection import HeightSelectionProjector
from mvgeo_plugin.multiview.projection import GroundProjector
from mvgeo_plugin.multiview.shadow_transformer import CameraAttention
from mvgeo_plugin.multiview.view_heads import ViewFocalHead, ViewMSEHead


@pytest.fixture
def sample(small_scene):
    return TerraceDataset(small_scene, pipeline=[dict(type="LoadViews"), dict(type="PackViews")])[0]["data_samples"]


def test_height_selection_equals_a_warp_and_a_convolution_for_each_height(sample, device):
    heights, grid = (0.0, 0.7, 1.4), GroundGrid(sample.area, 0.25)
    projector = HeightSelectionProjector(5, heights).to(device)
    features = torch.randn(4, 5, 18, 23, device=device, requires_grad=True)
    views, shares = projector(features, sample, grid), projector.choose(features).softmax(1)
    expected = projector.merge.bias[:, None, None]
    for index, (height, kernel) in enumerate(zip(heights, projector.merge.weight.split(5, 1), strict=True)):
        warped = GroundProjector([height])(features * shares[:, [index]], sample, grid).maps
        expected = expected + conv2d(torch.cat(warped), kernel, padding=1)
    found, expected = torch.cat(views.maps), expected * torch.stack(views.seen)
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    gradients = (torch.autograd.grad(maps.square().mean(), features)[0] for maps in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-2)


@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2]])
def test_attention_equals_mmcvs_deformable_attention(present):
    from mmcv.ops import MultiScaleDeformableAttention

    ours, count = CameraAttention(16, num_cameras=3, heads=4, points=2), len(present)
    for weights in ours.parameters():
        torch.nn.init.normal_(weights, std=0.4)
    theirs = MultiScaleDeformableAttention(16, 4, num_levels=count, num_points=2, dropout=0, batch_first=True)
    theirs.value_proj, theirs.output_proj = ours.to_values, ours.to_output
    for source, target in ((ours.to_offsets, theirs.sampling_offsets), (ours.to_weights, theirs.attention_weights)):
        rows = torch.arange(source.out_features).view(4, 3, -1)[:, present].flatten()
        target.load_state_dict({name: values[rows] for name, values in source.state_dict().items()})

    queries, tokens = torch.randn(2, count, 5 * 7, 16)
    places = torch.tensor([((x + 0.5) / 7, (y + 0.5) / 5) for y in range(5) for x in range(7)] * count)
    expected = theirs(
        queries.view(1, -1, 16),
        value=tokens.view(1, -1, 16),
        identity=0,
        reference_points=places[None, :, None].expand(-1, -1, count, -1),
        spatial_shapes=torch.tensor([[5, 7]] * count),
    )
    torch.testing.assert_close(ours(queries, tokens, (5, 7), present), expected.view_as(tokens), atol=1e-4, rtol=1e-4)


def one_box(sample):
    """A person whom only the second camera sees, from (4.56, 9.56) to (7.06, 19.56) in cells."""
    sample.gt_instances = sample.gt_instances[:1]
    sample.gt_instances.boxes[:] = torch.nan
    sample.gt_instances.boxes[0, 1] = torch.tensor([40, 80, 60, 160])
    return sample


def test_the_focal_view_head_is_content_with_the_right_maps(sample):
    head, maps = ViewFocalHead(5), torch.zeros(4, 5, 36, 45)
    head.layer = torch.nn.Identity()
    maps[:, 0] = -20
    maps[1, :, 20, 6] = torch.tensor([20, -0.1875, -0.4375, 2.5, 10])
    assert all(loss < 1e-5 for loss in head.loss(maps, one_box(sample)).values())
    assert all(loss > 0.01 for loss in head.loss(maps.roll(1, 0), sample).values())


def test_the_mse_view_head_pulls_up_heads_and_feet(sample):
    head, maps = ViewMSEHead(2), torch.zeros(4, 2, 36, 45, requires_grad=True)
    head.layers = torch.nn.Identity()
    head.loss(maps, one_box(sample))["loss_view"].backward()
    assert [divmod(int(part.argmin()), 45) for part in maps.grad[1]] == [(10, 6), (20, 6)]
    assert not maps.grad[[0, 2, 3]].any()
