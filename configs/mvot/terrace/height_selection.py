"""terrace_cpu.py with SHOT's height selection."""

_base_ = ["../terrace_cpu.py"]

model = dict(
    projector=dict(type="HeightSelectionProjector", in_channels=16, hidden_channels=16, out_channels=32),
    ground_neck=dict(in_channels=32),
)
