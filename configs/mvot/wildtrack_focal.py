"""The network of wildtrack.py under MVDeTr's focal loss."""

_base_ = ["wildtrack.py"]

model = dict(head=dict(_delete_=True, type="GroundFocalHead", in_channels=128, offsets=True))
