"""MV-MVOT with variances of 1.5 along the ray and 1 across it."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(cost="MV", variances=(1.5, 1.0))))
