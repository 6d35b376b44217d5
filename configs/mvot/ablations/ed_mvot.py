"""ED-MVOT: each person's cost comes from the closest camera."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(cost="ED")))
