"""A small CVCNet on ray-cast streets, from scratch, in about a minute. It downloads nothing."""

_base_ = ["demo.py"]

model = dict(
    _delete_=True,
    type="CVCNet",
    data_preprocessor=dict(
        type="HCSDataPreprocessor",
        grid=dict(radius=(2, 27.6), azimuth=(-0.72, 0.72), elevation=(-0.3, 0.06), bins=(80, 80, 16)),
    ),
    voxel_encoder=dict(type="HCSVoxelEncoder", in_channels=4, feat_channels=()),
    middle_encoder=dict(type="HCSSparseEncoder", channels=(12, 16), blocks=(0, 1), norm_cfg=dict(type="BN1d")),
    bev_branch=dict(fold_channels=(16,), channels=16, blocks=2, norm_cfg=dict(type="BN")),
    range_branch=dict(fold_channels=(8, 8), channels=8, blocks=1, norm_cfg=dict(type="BN")),
    consistency=dict(weight=1.0),
    bbox_head=dict(type="HotspotHead", classes=["Car"], coder=dict(yaw_axis=True)),
    local_frame=True,
    train_cfg=dict(box_weight=1.0, max_hotspots=9),
    test_cfg=dict(nms_thr=0.01),
)
train_cfg = dict(max_epochs=10, val_interval=10)
