"""kitti_cpu.py with the hotspot head straight on the polar map."""

_base_ = ["kitti_cpu.py"]

model = dict(
    voxel_encoder=dict(local_frame=True),
    neck=dict(_base_.model.neck.neck, _delete_=True),
    bbox_head=dict(
        _delete_=True, type="HotspotHead", in_channels=72, classes=["Car"], coder=dict(yaw_axis=True), local_frame=True
    ),
    train_cfg=dict(_delete_=True, box_weight=1.0, max_hotspots=9),
    test_cfg=dict(_delete_=True, nms_thr=0.01),
)
