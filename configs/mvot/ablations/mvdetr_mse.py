"""The paper's network under the mean squared error."""

_base_ = ["../multiviewx.py"]

model = dict(head=dict(_delete_=True, type="GroundMSEHead", in_channels=128, offsets=True))
