"""The twin of kitti_cpu.py, on as many Cartesian pillars."""

_base_ = ["kitti_cpu.py"]

model = dict(data_preprocessor=dict(grid=None))
