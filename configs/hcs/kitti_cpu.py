"""A narrow HCS PointPillars for KITTI's cars, sized for about a hundred scans and half an hour of a CPU."""

_base_ = ["pointpillars_hcs_kitti.py"]

point_cloud_range = [0, -25.6, -3, 51.2, 25.6, 1]
norm_cfg = dict(type="BN", eps=1e-3, momentum=0.05)
model = dict(
    data_preprocessor=dict(
        grid=dict(radius=(2, 53.2), azimuth=(-0.96, 0.96), bins=(256, 256, 1)),
        voxel_layer=dict(point_cloud_range=point_cloud_range, voxel_size=[0.2, 0.2, 4]),
    ),
    voxel_encoder=dict(feat_channels=(16,), norm_cfg=dict(norm_cfg, type="BN1d")),
    backbone=dict(in_channels=16, out_channels=[24, 48, 96], layer_nums=[1, 3, 3], norm_cfg=norm_cfg),
    neck=dict(neck=dict(in_channels=[24, 48, 96], out_channels=[24, 24, 24], norm_cfg=norm_cfg)),
    bbox_head=dict(
        num_classes=1,
        in_channels=72,
        feat_channels=72,
        assign_per_class=False,
        anchor_generator=dict(ranges=[[0, -25.6, -1.7, 51.2, 25.6, -1.7]], sizes=[[3.9, 1.6, 1.56]]),
    ),
    # Stock leaves anchors between 0.45 and 0.6 untrained. After a short run, those win NMS with poor boxes.
    train_cfg=dict(
        assigner=[dict(_base_.model.train_cfg.assigner[2], pos_iou_thr=0.5, neg_iou_thr=0.5, min_pos_iou=0.3)]
    ),
)

train_pipeline = [
    *_base_.load,
    dict(type="LoadAnnotations3D"),
    dict(type="PasteObjects", count=15),
    dict(type="RandomFlip3D", flip_ratio_bev_horizontal=0.5, sync_2d=False),
    dict(
        type="GlobalRotScaleTrans", rot_range=[-0.25, 0.25], scale_ratio_range=[0.95, 1.05], translation_std=[0, 0, 0.1]
    ),
    dict(type="ObjectRangeFilter", point_cloud_range=point_cloud_range),
    dict(type="Pack3DDetInputs", keys=["points", "gt_labels_3d", "gt_bboxes_3d"]),
]
metainfo = dict(classes=["Car"])
dataset = dict(type="KittiLidarDataset", data_root=_base_.data_root, metainfo=metainfo)
train_dataloader = dict(
    batch_size=2,
    num_workers=0,
    persistent_workers=False,
    dataset=dict(dataset, _delete_=True, split="train_with_scans", pipeline=train_pipeline),
)
val_dataloader = test_dataloader = dict(
    num_workers=0, persistent_workers=False, dataset=dict(dataset, split="val_with_scans")
)

train_cfg = dict(max_epochs=90, val_interval=90)
optim_wrapper = dict(optimizer=dict(lr=5e-3, betas=(0.9, 0.99), weight_decay=0.05), clip_grad=dict(max_norm=10))
param_scheduler = [dict(type="RelativeOneCycleLR", pct_start=0.2, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=2)
randomness = dict(seed=0, diff_rank_seed=True)
