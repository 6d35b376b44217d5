"""terrace_cpu.py under the focal loss."""

_base_ = ["../terrace_cpu.py"]

model = dict(head=dict(_delete_=True, type="GroundFocalHead", in_channels=32))
