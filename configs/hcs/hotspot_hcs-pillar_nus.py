"""CenterPoint-pillar's backbone on HCS pillars, with the hotspot head straight on the polar map."""

_base_ = ["centerpoint_hcs-pillar_nus.py"]

model = dict(
    pts_voxel_encoder=dict(local_frame=True),
    pts_neck=dict(_base_.model.pts_neck.neck, _delete_=True),
    pts_bbox_head=dict(
        _delete_=True,
        type="HotspotHead",
        in_channels=384,
        classes=_base_.class_names,
        groups=[task["class_names"] for task in _base_.model.pts_bbox_head.tasks],
        coder=dict(velocity=True),
        local_frame=True,
    ),
    train_cfg=dict(_delete_=True, pts=dict(box_weight=0.5)),
    test_cfg=dict(_delete_=True, pts=dict(score_thr=0.1)),
)
