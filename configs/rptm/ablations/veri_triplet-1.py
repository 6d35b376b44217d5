"""The supplement's Table 2: a triplet weight of 1."""

_base_ = ["../veri.py"]

model = dict(head=dict(loss=dict(loss_weight=1)))
