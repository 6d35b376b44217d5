"""M-MVOT in our reading of SHOT: height selection, then MVDet's fusion."""

_base_ = ["../multiviewx.py"]

model = dict(
    fusion=dict(_delete_=True, type="ConcatFusion", num_cameras=6),
    ground_neck=dict(type="ConvStack", in_channels=6 * 128 + 2, channels=(512, 512), dilations=(1, 2)),
    head=dict(in_channels=512, kernel_size=3, dilation=4, offsets=False),
)
