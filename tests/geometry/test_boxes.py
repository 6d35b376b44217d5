import numpy as np
import pytest
import shapely
import torch
from shapely.affinity import rotate, translate

from mvgeo_plugin.geometry.boxes import points_in_boxes, rectangle_corners, shared_areas, suppress


def polygon(x, y, length, width, angle):
    return translate(rotate(shapely.box(-length / 2, -width / 2, length / 2, width / 2), angle, use_radians=True), x, y)


@pytest.mark.parametrize("on_a_lattice", [False, True], ids=["random", "shared edges and corners"])
def test_shared_areas_equal_shapelys(on_a_lattice):
    rectangles = np.random.uniform((-3, -3, 0.6, 0.6, -7), (3, 3, 5, 3, 7), (70, 5))
    if on_a_lattice:
        rectangles = rectangles.round() * (1, 1, 1, 1, np.pi / 4)
    shapes = np.array([polygon(*rectangle) for rectangle in rectangles])
    # On a grid, since shapely itself can lose the whole intersection where edges almost coincide.
    expected = shapely.area(shapely.intersection(shapes[:, None].copy(), shapes, grid_size=1e-10))
    assert 0.2 < (expected > 0).mean() < 0.9
    np.testing.assert_allclose(shared_areas(rectangles, rectangles), expected, atol=1e-8)


def test_empty_and_flat_rectangles_share_nothing():
    assert shared_areas(np.empty((0, 5)), np.ones((3, 5))).shape == (0, 3)
    assert not shared_areas(np.array([[1, 1, 0, 1, 0], [1, 1, -1, -1, 0]]), np.ones((1, 5))).any()


def test_corners_and_containment_equal_shapelys():
    points, shape = np.random.uniform(-3, 3, (2000, 3)), polygon(0.5, -1, 4, 1.5, 0.6)
    assert (
        shapely.Polygon(rectangle_corners(np.array([[0.5, -1, 4, 1.5, 0.6]]))[0]).symmetric_difference(shape).area
        < 1e-9
    )
    expected = shapely.contains_xy(shape, *points[:, :2].T) & (np.abs(points[:, 2]) <= 1)
    np.testing.assert_array_equal(points_in_boxes(points, np.array([[0.5, -1, -1, 4, 1.5, 2, 0.6]]))[0], expected)


@pytest.mark.parametrize("threshold", [0.01, 0.2, 0.6])
def test_suppression_equals_mmcvs(threshold):
    from mmcv.ops import nms_rotated

    rectangles = np.random.uniform((0, 0, 1, 1, -4), (15, 15, 5, 3, 4), (300, 5))
    _, expected = nms_rotated(torch.tensor(rectangles).float(), -torch.arange(300.0), threshold)
    assert suppress(rectangles, threshold, 300).tolist() == expected.tolist()
    assert suppress(rectangles, threshold, 7).tolist() == expected[:7].tolist()
    assert not len(suppress(rectangles[:0], threshold, 7))
