"""Ablation: the range view as a plain second task."""

_base_ = ["cvcnet_kitti_cpu.py"]

model = dict(consistency=None)
