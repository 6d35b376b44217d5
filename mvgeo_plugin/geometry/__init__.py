"""Cameras, ground grids and calibration files. docs/geometry.md fixes the frames, units and axis order."""

from .calibration import load_cameras
from .cameras import Camera, PinholeCamera, UnifiedCamera, in_image
from .ground import GroundArea, GroundGrid
from .rig import Rig
from .rig_file import looking_down, save_cameras

__all__ = [
    "Camera",
    "GroundArea",
    "GroundGrid",
    "PinholeCamera",
    "Rig",
    "UnifiedCamera",
    "in_image",
    "load_cameras",
    "looking_down",
    "save_cameras",
]
