"""M's costs mixed by camera distance. The formula is our choice."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(loss=dict(fusion="soft")))
