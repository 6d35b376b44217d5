"""The network of shot_mvot.py under the mean squared error."""

_base_ = ["shot_mvot.py"]

model = dict(head=dict(_delete_=True, type="GroundMSEHead", in_channels=512, kernel_size=3, dilation=4))
