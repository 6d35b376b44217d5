"""The supplement's Table 2: a triplet weight of 0.5."""

_base_ = ["../duke.py"]

model = dict(head=dict(loss=dict(loss_weight=0.5)))
