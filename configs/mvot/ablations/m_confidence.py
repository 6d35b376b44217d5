"""MVOT-conf: M's costs mixed by a learnt confidence. The formula is our choice."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(fusion="confidence")))
