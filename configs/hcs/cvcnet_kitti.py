"""CVCNet on KITTI's folder, with PointPillars' data and schedule. The paper has no KITTI setting: this one is ours."""

_base_ = ["pointpillars_hcs_kitti.py"]

model = dict(
    _delete_=True,
    type="CVCNet",
    data_preprocessor=dict(
        type="HCSDataPreprocessor",
        grid=dict(radius=(2, 72.4), azimuth=(-1.52, 1.52), elevation=(-0.48, 0.16), z=(-3, 1), bins=(880, 1216, 96)),
    ),
    voxel_encoder=dict(type="HCSVoxelEncoder", in_channels=4, feat_channels=()),
    middle_encoder=dict(type="HCSSparseEncoder"),
    bev_branch=dict(fold_channels=(128,), channels=128),
    range_branch=dict(fold_channels=(32, 32, 32), channels=64),
    consistency=dict(weight=1.0),
    bbox_head=dict(type="HotspotHead", classes=_base_.class_names, coder=dict(yaw_axis=True)),
    local_frame=True,
    train_cfg=dict(box_weight=0.5),
    test_cfg=dict(nms_thr=0.01),
)
