"""terrace_cpu.py with a narrow shadow transformer in place of the mean over cameras."""

_base_ = ["../terrace_cpu.py"]

model = dict(
    fusion=dict(
        _delete_=True,
        type="ShadowTransformerFusion",
        in_channels=64,
        num_cameras=4,
        channels=32,
        layers=1,
        heads=4,
        points=2,
        feedforward=64,
    ),
    ground_neck=dict(in_channels=32, channels=(32, 32), kernel_sizes=3, dilations=(2, 4)),
)
