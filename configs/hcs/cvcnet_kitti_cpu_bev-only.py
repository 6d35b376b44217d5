"""Ablation: the view from above alone."""

_base_ = ["cvcnet_kitti_cpu.py"]

model = dict(range_branch=None, consistency=None)
