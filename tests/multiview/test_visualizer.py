import numpy as np
import pytest

from mvgeo_plugin.engine.visualizer import TRUTH
from mvgeo_plugin.geometry import Rig
from mvgeo_plugin.multiview.drawing import Marks, draw_ground, draw_view
from mvgeo_plugin.multiview.layouts import TERRACE
from mvgeo_plugin.multiview.synthetic import corner_rig

MARKS = [Marks(np.array([[5.0, 2.0]]), TRUTH, 6)]


def marked_pixels(picture):
    return np.argwhere((picture == TRUTH).all(-1))[:, ::-1]


def test_a_mark_circles_the_foot_in_a_view():
    camera = corner_rig(TERRACE)[0]
    pixels = marked_pixels(draw_view(np.zeros((288, 360, 3), np.uint8), camera, (360, 288), TERRACE.area, MARKS, 720))
    foot = 2 * camera.project([5, 2, 0])[0] + 0.5
    assert pixels[pixels[:, 1].argmax()] == pytest.approx(foot + np.array([0, 6]), abs=3)


def test_x_runs_right_and_y_runs_up_on_the_ground():
    picture = draw_ground(TERRACE.area, Rig(corner_rig(TERRACE)), MARKS, None, 508)
    # 40 pixels a metre, inside a margin of 34.
    assert marked_pixels(picture).mean(0) == pytest.approx((34 + 5.5 * 40, 34 + 7.5 * 40), abs=1)
