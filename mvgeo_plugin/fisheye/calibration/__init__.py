"""Calibrating ceiling cameras from a lamp that is moved through the dark room. See docs/fisheye_calibration.md."""

from .lamp_finding import find_lamp
from .measurements import HandMeasurements
from .point_files import read_points
from .procedure import calibrate, read_tracks
from .report import Calibration
from .tracks import LampTrack

__all__ = ["Calibration", "HandMeasurements", "LampTrack", "calibrate", "find_lamp", "read_points", "read_tracks"]
