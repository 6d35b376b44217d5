import cv2
import numpy as np
import pytest
import torch
from torch.nn.functional import grid_sample

from mvgeo_plugin.geometry import Camera, GroundGrid
from mvgeo_plugin.multiview import projection
from mvgeo_plugin.multiview.datasets import TerraceDataset
from mvgeo_plugin.multiview.fusion import ConcatFusion, PooledFusion
from mvgeo_plugin.multiview.projection import GroundProjector
from mvgeo_plugin.multiview.structures import GroundViews

HEIGHTS = (0.0, 1.5)


@pytest.fixture
def sample(small_scene):
    pipeline = [dict(type="LoadViews", size=(200, 100)), dict(type="PackViews")]
    return TerraceDataset(small_scene, pipeline=pipeline)[0]["data_samples"]


def naive_warp(features, camera, grid, height):
    pose = (cv2.Rodrigues(camera.rotation.numpy())[0], camera.translation.numpy())
    lens = (camera.camera_matrix.numpy(), camera.distortion.numpy())
    pixels = cv2.projectPoints(grid.points((height,)).view(-1, 3).numpy(), *pose, *lens)[0]
    places = torch.from_numpy((pixels + 0.5) / (360, 288) * 2 - 1).view(1, *grid.shape, 2).to(features)
    return grid_sample(features[None], places, padding_mode="border", align_corners=False) * (places.abs() <= 1).all(-1)


def test_equals_opencv_and_grid_sample_forward_and_backward(sample, device):
    grid, features = (
        GroundGrid(sample.area, 0.25),
        torch.randn(4, 5, 18, 23, device=device, requires_grad=True),
    )
    found = torch.cat(GroundProjector(HEIGHTS)(features, sample, grid).maps)
    expected = torch.cat(
        [
            torch.cat([naive_warp(view, camera, grid, height) for height in HEIGHTS], 1)
            for view, camera in zip(features, sample.rig, strict=True)
        ]
    )
    assert 0.5 < (expected != 0).float().mean() < 1
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    weights = torch.randn_like(found)
    torch.testing.assert_close(
        *(torch.autograd.grad(maps, features, weights)[0] for maps in (found, expected)), atol=2e-4, rtol=0
    )


def test_a_fixed_rig_needs_no_geometry_after_the_first_frame(sample, monkeypatch):
    projector, grid, features = (
        GroundProjector(HEIGHTS),
        GroundGrid(sample.area, 0.25),
        torch.randn(4, 2, 9, 9),
    )
    with torch.inference_mode():
        first = projector(features, sample, grid)
    monkeypatch.delattr(Camera, "project")
    monkeypatch.delattr(projection, "SamplingTable")
    again = projector(features.requires_grad_(), sample, grid)
    assert torch.equal(torch.cat(first.maps), torch.cat(again.maps))


def test_the_cache_is_bounded(sample, monkeypatch):
    monkeypatch.setattr(projection, "_MAX_CACHED_POINTS", 0)
    projector = GroundProjector()
    for cell_size in (0.3, 0.4, 0.5):
        projector(torch.randn(4, 2, 9, 9), sample, GroundGrid(sample.area, cell_size))
    assert len(projector._views) == 4


@pytest.mark.parametrize(("mode", "expected"), [("mean", [-2, -1, 0]), ("max", [-1, -1, 0])])
def test_pooling_takes_only_the_cameras_that_see_a_cell(mode, expected):
    maps = [torch.tensor(row).view(1, 1, 1, 3) for row in ([-1.0, -1, 0], [-3.0, 0, 0])]
    seen = [ground[0] != 0 for ground in maps]
    for order in (slice(None), slice(None, None, -1)):
        assert PooledFusion(mode)(GroundViews(maps[order], seen[order], [0, 1], None)).flatten().tolist() == expected


def test_concatenation_keeps_each_camera_in_its_place(sample):
    grid = GroundGrid(sample.area, 1.0)
    views = GroundViews([torch.full((1, 1, *grid.shape), value) for value in (5.0, 7.0)], [], [0, 2], grid, 3)
    np.testing.assert_array_equal(ConcatFusion(3)(views)[0, :, 0, -1], [5, 0, 7, 1, -1])
    with pytest.raises(ValueError, match="num_cameras=4, but the rig has 3"):
        ConcatFusion(4)(views)
