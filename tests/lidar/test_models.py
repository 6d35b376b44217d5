import pytest
import torch
from lidar_data import build_detector

from mvgeo_plugin.lidar import CartesianGrid, HCSGrid, voxelize
from mvgeo_plugin.lidar.encoders import HCSVoxelEncoder
from mvgeo_plugin.lidar.necks import polar_table

GRID = HCSGrid((0, 20), (10, 16, 1))


def features_of(model, clouds):
    inputs = model.data_preprocessor({"inputs": {"points": clouds}})["inputs"]
    return model.extract_feat(inputs)[0]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("channels", [(8,), (8, 6)])
def test_the_encoder_equals_a_loop_over_voxels(channels, training, device):
    encoder = HCSVoxelEncoder(4, channels).to(device).train(training)
    for values in encoder.state_dict().values():
        values.copy_(torch.rand(values.shape) + 0.1 if values.ndim < 2 else torch.randn(values.shape) / 3)
    voxels = voxelize([5 * torch.randn(9000, 4, device=device)], GRID)
    members = [voxels.index == voxel for voxel in range(len(voxels.counts))]
    points = encoder.point_inputs(voxels)
    assert points[:, 7:10].abs().max() <= 0.5 and all(points[rows, 10:].mean(0).abs().max() < 1e-4 for rows in members)
    for layer in encoder.layers:
        points = layer.norm(layer.linear(points)).relu()
        expected = torch.stack([points[rows].amax(0) for rows in members])
        points = torch.cat([points, expected[voxels.index]], 1)

    with torch.no_grad():
        torch.testing.assert_close(encoder(voxels), expected, atol=1e-3, rtol=1e-3)
    weight = encoder.layers[0].linear.weight
    torch.testing.assert_close(
        *(torch.autograd.grad(out.mean(), weight)[0] for out in (encoder(voxels), expected)), atol=1e-3, rtol=1e-2
    )


@pytest.mark.parametrize("azimuth", [(-3.1416, 3.1416), (-0.8, 0.8)])
def test_resampling_carries_each_place_to_its_own_cell(azimuth):
    polar, target = (
        HCSGrid((2, 42), (160, 1024, 1), azimuth),
        CartesianGrid((-30, 50), (-20, 20), (0, 1), (200, 100, 1)),
    )
    (_, _), (first, last), _ = polar.spans
    angle, radius = torch.meshgrid(
        first + (last - first) * (torch.arange(512) + 0.5) / 512, 2.25 + torch.arange(80) / 2, indexing="ij"
    )
    found = polar_table(polar, target, 2, "cpu")(
        torch.stack([radius * angle.cos(), radius * angle.sin()], -1).flatten(0, 1)
    )[:, :, 0]
    x, y = torch.meshgrid(-29.6 + 0.8 * torch.arange(100), -19.6 + 0.8 * torch.arange(50), indexing="xy")
    margin = torch.minimum(19.75 - (x.hypot(y) - 22).abs(), (9 if polar.wraps else 0.795) - y.atan2(x).abs())
    torch.testing.assert_close(found[margin > 0], torch.stack([x, y], -1)[margin > 0], atol=2e-3, rtol=0)
    assert not found[margin < -0.26].any()


def test_the_backbone_has_no_seam_on_a_full_turn():
    model = build_detector("centerpoint_hcs-pillar_nus", **{"data_preprocessor.grid.bins": (16, 32, 1)}).eval()
    maps = torch.randn(1, 64, 32, 16)
    turned, plain = (model.pts_neck.neck(model.pts_backbone(values))[0] for values in (maps.roll(8, 2), maps))
    torch.testing.assert_close(turned, plain.roll(2, 2), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("grid", [{}, {"data_preprocessor.grid": None}], ids=["HCS", "Cartesian"])
def test_an_empty_cloud_anywhere_in_a_batch(grid, device):
    model = build_detector("demo", **grid).to(device).eval()
    full, empty = torch.rand(500, 4) * torch.tensor([20, 5, -2, 1]), torch.empty(0, 4)
    alone = [features_of(model, [cloud]) for cloud in (full, empty)]
    assert not torch.allclose(*alone)
    for order in ([0, 1], [1, 0], [0, 1, 0], [1, 1]):
        found = features_of(model, [(full, empty)[index] for index in order])
        torch.testing.assert_close(found, torch.cat([alone[index] for index in order]), atol=1e-3, rtol=1e-3)
    for clouds in ([empty], [full[:1]], [full * torch.nan, full]):
        model.zero_grad()
        features_of(model.train(), clouds).mean().backward()
        assert all(weight.grad.isfinite().all() for weight in model.voxel_encoder.parameters())


STOCK_NECK = dict(_delete_=True, type="SECONDFPN", in_channels=[64, 128, 256])


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("centerpoint_hcs-pillar_nus", {"pts_neck": STOCK_NECK}, "CenterHead takes its map to be Cartesian"),
        ("demo", {"neck": STOCK_NECK}, "Anchor3DHead takes its map to be Cartesian"),
        ("kitti_cpu_hotspot", {"neck": dict(_delete_=True, type="CartesianNeck")}, "works on the polar map"),
        ("demo", {"neck": None}, "Anchor3DHead takes its map to be Cartesian"),
        ("demo", {"voxel_encoder": dict(_delete_=True, type="PillarFeatureNet")}, "use HCSVoxelEncoder"),
        (
            "demo",
            {"middle_encoder": dict(type="PointPillarsScatter", in_channels=16, output_shape=(9, 9))},
            "output_shape",
        ),
        ("demo", {"data_preprocessor.grid.bins": (80, 96, 8)}, "Pillars have one bin"),
        ("demo", {"data_preprocessor.voxel_layer.point_cloud_range": [0, -40, -3, 70, 40, 1]}, "range or voxel size"),
        (
            "centerpoint_hcs-pillar_nus",
            {"data_preprocessor.voxel_layer.voxel_size": [0.4, 0.4, 8]},
            "range or voxel size",
        ),
        ("demo", {"data_preprocessor.grid.radii": (0, 9)}, "A grid has a tuple for each of"),
    ],
)
def test_parts_that_would_misread_the_grid_are_refused_when_built(name, changes, cause):
    with pytest.raises(ValueError, match=cause):
        build_detector(name, **changes)


def test_bins_that_do_not_suit_the_stride_are_named():
    with pytest.raises(ValueError, match="multiples of the stride"):
        features_of(build_detector("demo", **{"data_preprocessor.grid.bins": (80, 97, 1)}), [torch.rand(9, 4)])


def test_another_grids_weights_may_start_a_training_but_not_predict():
    trained, other = (build_detector("demo", **{"data_preprocessor.grid.bins": (size, 32, 1)}) for size in (32, 64))
    other.load_state_dict(trained.state_dict(), strict=False)
    batch = {"inputs": {"points": [torch.tensor([[10.0, 0, -1, 0]])]}}
    with pytest.raises(ValueError, match=r"has trained_on_HCSGrid_32x32x1_.*this config trained_on_HCSGrid_64x32x1"):
        other.data_preprocessor(batch)
    for training in (True, False):
        assert len(other.data_preprocessor(batch, training)["inputs"]["voxels"]["coors"]) == 1
