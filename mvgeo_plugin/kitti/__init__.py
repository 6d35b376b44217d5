"""KITTI's object files and its official metric, with no need for CUDA."""

from .calibration import KittiCalibration, read_calibration
from .objects import Objects, read_frame_list, read_objects, write_objects
from .scores import score_objects, score_results

__all__ = [
    "KittiCalibration",
    "Objects",
    "read_calibration",
    "read_frame_list",
    "read_objects",
    "score_objects",
    "score_results",
    "write_objects",
]
