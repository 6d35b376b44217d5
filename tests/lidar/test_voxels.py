import math

import numpy as np
import pytest
import torch

from mvgeo_plugin.cli import main
from mvgeo_plugin.lidar import CartesianGrid, HCSGrid, to_hcs, voxelize

FULL = HCSGrid((0.5, 51.1), (506, 2096, 168), elevation=(-1.3, 0.8))


def cloud(count=3000):
    return torch.randn(count, 5) * torch.tensor([15, 15, 2, 1, 1])


def test_equals_a_plain_loop(device):
    grid, clouds, expected = (
        HCSGrid((1, 31), (10, 12, 4), elevation=(-0.4, 0.4), z=(-3, 2)),
        [cloud(), cloud(0), cloud(50)],
        {},
    )
    for index, points in enumerate(clouds):
        for x, y, z, *rest in points.tolist():
            r = math.hypot(x, y)
            hcs = (r, math.atan2(y, x), math.atan2(z, r))
            if 1 <= r < 31 and abs(hcs[2]) < 0.4 and -3 <= z < 2:
                key = (index, int((hcs[2] + 0.4) / 0.2), int((hcs[1] + math.pi) / math.pi * 6), int((r - 1) / 3))
                expected.setdefault(key, []).append([*hcs, x, y, z, *rest])
    voxels = voxelize([points.to(device) for points in clouds], grid)
    assert list(map(tuple, voxels.coors.tolist())) == sorted(expected)
    assert voxels.counts.tolist() == [len(expected[key]) for key in sorted(expected)]
    means = [np.mean(expected[key], 0) for key in sorted(expected)]
    np.testing.assert_allclose(voxels.mean(voxels.features).T.cpu(), means, atol=1e-4)


def test_cartesian_voxels_equal_mmcvs():
    from mmcv.ops import Voxelization

    stock, points = ([-20, -16, -3, 20, 16, 1], [0.5, 0.25, 2]), cloud(20000)
    _, coors, counts = Voxelization(stock[1], stock[0], 99, 99999)(points)
    voxels = voxelize([points], CartesianGrid.from_stock(*stock))
    assert sorted(zip(coors.tolist(), counts.tolist(), strict=True)) == list(
        zip(voxels.coors[:, 1:].tolist(), voxels.counts.tolist(), strict=True)
    )


def test_a_full_turn_wraps_and_loses_no_point():
    seam = [[-5, 0.0, 0], [-5, -0.0, 0], [-5, 1e-7, 0], [-5, -1e-7, 0], [-5, 1e-2, 0], [0, 0, 0], [0, 0, 9]]
    for azimuth in [(-math.pi, math.pi), (-3.141, 3.141), (0, 6.283)]:
        assert voxelize([seam], HCSGrid((0, 9), (1, 1256, 1), azimuth)).counts.sum() == 7
    assert voxelize([seam[:5]], HCSGrid((0, 9), (1, 1256, 1))).coors[:, 2].tolist() == [0, 1255]


@pytest.mark.parametrize(("azimuth", "bins"), [((-1, 1), [0, 3]), ((2, 4), [1, 2])], ids=["ahead", "across the seam"])
def test_a_partial_view_does_not_wrap(azimuth, bins):
    points = [[math.cos(angle), math.sin(angle), 0] for angle in (-1.01, -0.99, 0.99, 1.01, 2.9, -3.1)]
    assert voxelize([points], HCSGrid((0, 2), (1, 4, 1), azimuth)).coors[:, 2].tolist() == bins


def test_no_cap_and_no_table_of_the_grids_size():
    points = torch.cat([cloud(200000), torch.ones(5000, 5)])
    voxels = voxelize([points, points], HCSGrid((0, 200), (65536, 65536, 65536)))
    assert voxels.counts.sum() == 2 * len(points) and voxels.counts.max() == 5000


def test_points_that_are_not_finite_are_counted_and_left_out():
    points = cloud(100)
    bad = points[:4].clone()
    bad[range(4), range(4)] = torch.tensor([math.nan, math.inf, -math.inf, math.nan])
    voxels = voxelize([torch.cat([bad, points])], FULL)
    assert voxels.not_finite == 4
    torch.testing.assert_close(voxels.features, voxelize([points], FULL).features)


def test_hcs_leads_back_to_xyz():
    xyz = cloud()[:, :3].T.double()
    radius, azimuth, elevation = to_hcs(xyz)
    torch.testing.assert_close(radius * torch.stack([azimuth.cos(), azimuth.sin(), elevation.tan()]), xyz)


@pytest.mark.parametrize(
    "arguments", [((5, 1), (1, 1, 1)), ((0, 9), (1, 1)), ((0, 9), (0.25, 1, 1)), ((0, 9), (1, 1, 1), (-180, 180))]
)
def test_bad_grids_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        HCSGrid(*arguments)


def test_table_1_on_the_real_cloud(real_data, tmp_path, capsys):
    plot = tmp_path / "plot.png"
    main(
        [
            "occupancy",
            str(real_data / "nuscenes/merged_10sweeps"),
            "--values",
            "5",
            "--dtype",
            "float16",
            "--plot",
            str(plot),
        ]
    )
    rows = [
        line.translate(str.maketrans("", "", ",%|+-")).split()[1:] for line in capsys.readouterr().out.splitlines()[2:6]
    ]
    expected = [
        [254016, 29900, 11.8, 7.9, 25.1, 6.9, 11.0],
        [251200, 68127, 27.1, 3.4, 12.7, 3.3, 4.8],
        [160000, 22286, 13.9, 10.6, 32.9, 8.6, 13.2],
        [157000, 48114, 30.6, 4.9, 16.8, 4.7, 6.6],
    ]
    np.testing.assert_allclose(np.array(rows, float), expected, rtol=0.007)
    assert plot.stat().st_size > 10000
