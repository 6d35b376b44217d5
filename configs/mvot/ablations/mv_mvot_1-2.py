"""MV-MVOT with variances of 1 along the ray and 2 across it."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(cost="MV", variances=(1.0, 2.0))))
