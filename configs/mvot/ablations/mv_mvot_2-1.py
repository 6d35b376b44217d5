"""MV-MVOT with variances of 2 along the ray and 1 across it."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(cost="MV", variances=(2.0, 1.0))))
