"""E-OT: the mean of every camera's loss."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(cost="E", fusion="average")))
