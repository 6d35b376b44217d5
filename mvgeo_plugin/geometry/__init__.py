"""Cameras, ground grids and calibration files. docs/geometry.md fixes the frames, units and axis order."""

from .calibration import load_cameras
from .cameras import Camera, PinholeCamera, in_image
from .ground import GroundArea, GroundGrid
from .rig import Rig

__all__ = ["Camera", "GroundArea", "GroundGrid", "PinholeCamera", "Rig", "in_image", "load_cameras"]
