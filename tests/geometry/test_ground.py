import numpy as np
import pytest

from mvgeo_plugin.geometry import GroundArea, GroundGrid


def test_columns_follow_x_and_whole_numbers_are_centres():
    grid = GroundGrid(GroundArea(-3, 9, -9, 27), 0.1)
    assert grid.shape == (360, 120)
    np.testing.assert_allclose(grid.to_metres([[0, 0], [2, 10]]), [[-2.95, -8.95], [-2.75, -7.95]])
    np.testing.assert_allclose(grid.to_cells([-3, 27]), [-0.5, 359.5])
    np.testing.assert_allclose(grid.points((0.0, 1.5))[10, 2], [[-2.75, -7.95, 0], [-2.75, -7.95, 1.5]])


def test_the_last_cells_overhang():
    assert GroundGrid(GroundArea(0, 1.05, 0, 0.3), 0.1).shape == (3, 11)


def test_an_area_in_centimetres_is_refused_at_once():
    with pytest.raises(ValueError, match="in metres"):
        GroundGrid(GroundArea(0, 1200, 0, 3600), 0.1)


@pytest.mark.parametrize("sides", [(1, 0, 0, 1), (0, 1, 1, 1), (0, np.inf, 0, 1), (0, np.nan, 0, 1)])
def test_an_area_needs_a_size(sides):
    with pytest.raises(ValueError, match="x_min < x_max"):
        GroundArea(*sides)
