"""HCS PointPillars on ray-cast streets, from scratch, in about a minute. It downloads nothing."""

_base_ = ["kitti_cpu.py"]

point_cloud_range = [0, -15.36, -3, 25.6, 15.36, 1]
model = dict(
    data_preprocessor=dict(
        grid=dict(radius=(2, 27.6), azimuth=(-0.72, 0.72), bins=(80, 96, 1)),
        voxel_layer=dict(point_cloud_range=point_cloud_range, voxel_size=[0.32, 0.32, 4]),
    ),
    backbone=dict(layer_nums=[1, 2, 1]),
    bbox_head=dict(anchor_generator=dict(ranges=[[0, -15.36, -1.7, 25.6, 15.36, -1.7]])),
)

data_root = "data/SyntheticKitti/"
train_pipeline = [
    *_base_.load,
    dict(type="LoadAnnotations3D"),
    dict(type="RandomFlip3D", flip_ratio_bev_horizontal=0.5, sync_2d=False),
    dict(type="GlobalRotScaleTrans", rot_range=[-0.1, 0.1]),
    dict(type="Pack3DDetInputs", keys=["points", "gt_labels_3d", "gt_bboxes_3d"]),
]
dataset = dict(type="SyntheticKittiLidarDataset", data_root=data_root)
train_dataloader = dict(dataset=dict(dataset, split="train", pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, split="val"))
train_cfg = dict(max_epochs=12, val_interval=12)
headline_scores = "40.*moderate"
