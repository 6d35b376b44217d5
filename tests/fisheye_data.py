"""Real fisheye data: OpenCV's chessboard corners, and the cameras that cv2.omnidir fitted to them."""

import json
from typing import NamedTuple

import cv2
import numpy as np

from mvgeo_plugin.geometry import UnifiedCamera
from mvgeo_plugin.geometry.opencv_storage import read_storage


class BoardView(NamedTuple):
    """Both cameras in the board's frame, whose plane is z = 0, and the corners (48, 2) that each found.

    Row i is the same corner in both. Lengths are in the board's own unit, in which a square is 80 wide.
    """

    cameras: tuple[UnifiedCamera, UnifiedCamera]
    corners: tuple[np.ndarray, np.ndarray]

    def mapped_corners(self):
        """The first camera's corners, carried through the board's plane into the second, and their validity."""
        points, on_board = self.cameras[0].lift_to_height(self.corners[0], 0.0)
        pixels, valid = self.cameras[1].project(points)
        return pixels, on_board & valid


def reference_values(real_data):
    return json.loads((real_data / "fisheye/reference_values.json").read_text())


def reference_camera(values):
    """A camera at the origin, from one of the reference file's sets of parameters."""
    matrix = [[values["fx"], values["skew"], values["cx"]], [0, values["fy"], values["cy"]], [0, 0, 1]]
    return UnifiedCamera(matrix, values["xi"], values["k1_k2_p1_p2"])


def rotation_matrix(rvec):
    return cv2.Rodrigues(np.array(rvec))[0]


def read_corner_lists(real_data, name, **columns):
    """For each key of one of OpenCV's corner files, an array (views, corners, so many columns)."""
    content = read_storage(real_data / "fisheye/opencv_omnidir" / name)
    return [
        np.array([np.reshape(view["data"], (-1, count)) for view in content[key]]) for key, count in columns.items()
    ]


def stereo_board_views(real_data, fit="five_parameter"):
    """The 35 views that OpenCV's stereo calibration kept. `fit` is 'five_parameter' or 'full'."""
    rig = reference_values(real_data)["stereo"][fit]
    first, second = reference_camera(rig["camera1"]), reference_camera(rig["camera2"])
    corners = read_corner_lists(real_data, "omni_stereocalib_data.xml", imagePoints1=2, imagePoints2=2)
    first_to_second = rotation_matrix(rig["rvec"])
    views = []
    poses = zip(rig["views_used"], rig["board_rvecs_in_camera1"], rig["board_tvecs_in_camera1"], strict=True)
    for view, rvec, tvec in poses:
        rotation = rotation_matrix(rvec)
        cameras = (
            first.with_pose(rotation, tvec),
            second.with_pose(first_to_second @ rotation, first_to_second @ tvec + rig["tvec"]),
        )
        views.append(BoardView(cameras, (corners[0][view], corners[1][view])))
    return views
