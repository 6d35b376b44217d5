"""Ablation: the view from above alone."""

_base_ = ["cvcnet_nus.py"]

model = dict(range_branch=None, consistency=None)
