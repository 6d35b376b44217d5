"""A narrow CVCNet for KITTI's cars, on the data of kitti_cpu.py: half an hour of a CPU."""

_base_ = ["kitti_cpu.py"]

norm_cfg = _base_.norm_cfg
model = dict(
    _delete_=True,
    type="CVCNet",
    data_preprocessor=dict(
        type="HCSDataPreprocessor",
        grid=dict(radius=(2, 53.2), azimuth=(-0.96, 0.96), elevation=(-0.32, 0.08), z=(-3, 1), bins=(256, 256, 24)),
    ),
    voxel_encoder=dict(type="HCSVoxelEncoder", in_channels=4, feat_channels=()),
    middle_encoder=dict(type="HCSSparseEncoder", channels=(16, 24, 32), blocks=(0, 1, 1), norm_cfg=norm_cfg),
    bev_branch=dict(fold_channels=(32,), channels=32, blocks=2, norm_cfg=norm_cfg),
    range_branch=dict(fold_channels=(16, 16, 16), channels=16, blocks=1, norm_cfg=norm_cfg),
    consistency=dict(weight=1.0),
    bbox_head=dict(type="HotspotHead", classes=["Car"], coder=dict(yaw_axis=True)),
    local_frame=True,
    train_cfg=dict(box_weight=1.0, max_hotspots=9),
    test_cfg=dict(nms_thr=0.01),
)
train_cfg = dict(max_epochs=110, val_interval=110)
