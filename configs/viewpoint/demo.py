"""A tiny ATSS with viewpoints on rendered streets, from scratch, in about a minute. It downloads nothing."""

_base_ = ["kitti_cpu.py"]

model = dict(
    backbone=dict(pretrained=None, stem_channels=8, base_channels=8, frozen_stages=-1),
    neck=dict(in_channels=[16, 32], out_channels=32),
    bbox_head=dict(in_channels=32, feat_channels=32, anchor_generator=dict(scales=[6])),
    viewpoint_head=dict(
        appearance=dict(in_channels=32, channels=16),
        calibration=[[300, 0, 160, 0], [0, 300, 44, 0], [0, 0, 1, 0]],
        calibration_size=(320, 128),
        generator="ground_plane",
    ),
)

load = [*_base_.load[:2], dict(type="Resize", scale=(320, 128), keep_ratio=True)]
data_root = "data/SyntheticKittiImages/"
dataset = dict(type="SyntheticKittiViewpointDataset", data_root=data_root)
train_pipeline = [*load, *_base_.train_pipeline[3:]]
train_dataloader = dict(batch_size=4, dataset=dict(dataset, split="train", holdout=0.15, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(
    dataset=dict(dataset, split="val", pipeline=[*load, dict(type="PackViewpointInputs")])
)

train_cfg = dict(max_epochs=10)
optim_wrapper = dict(optimizer=dict(lr=5e-3))
headline_scores = "40/moderate|MPPE/all"
