"""Ablation: the range view as a plain second task."""

_base_ = ["cvcnet_nus.py"]

model = dict(consistency=None)
