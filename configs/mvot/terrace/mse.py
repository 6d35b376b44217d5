"""terrace_cpu.py under the mean squared error."""

_base_ = ["../terrace_cpu.py"]

model = dict(head=dict(_delete_=True, type="GroundMSEHead", in_channels=32))
