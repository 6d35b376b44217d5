"""Lidar detection on hybrid cylindrical-spherical (HCS) voxels. The grids and the voxelizer need no toolbox."""

from .grids import CartesianGrid, HCSGrid, to_hcs
from .voxels import Voxels, voxelize

__all__ = ["CartesianGrid", "HCSGrid", "Voxels", "to_hcs", "voxelize"]
