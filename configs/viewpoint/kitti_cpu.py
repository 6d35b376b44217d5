"""A small ATSS for KITTI's cars at half size, for about a hundred images and ten minutes of two CPU cores."""

_base_ = ["retinanet_r18_kitti.py"]

classes, strides = ["Car"], [8, 16]
model = dict(
    base_type="ATSS",
    data_preprocessor=dict(pad_size_divisor=16),
    backbone=dict(
        _delete_=True,
        type="IBNSEResNet",
        depth=18,
        ibn=False,
        se=False,
        pretrained="resnet18.a1_in1k",
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(1, 2),
        frozen_stages=1,
    ),
    neck=dict(_delete_=True, type="FPN", in_channels=[128, 256], out_channels=64, num_outs=2),
    bbox_head=dict(
        _delete_=True,
        type="ATSSHead",
        num_classes=1,
        in_channels=64,
        feat_channels=64,
        stacked_convs=1,
        norm_cfg=dict(type="GN", num_groups=8),
        anchor_generator=dict(type="AnchorGenerator", ratios=[1.0], scales=[4], strides=strides),
        bbox_coder=dict(type="DeltaXYWHBBoxCoder", target_stds=[0.1, 0.1, 0.2, 0.2]),
        loss_bbox=dict(type="GIoULoss", loss_weight=2.0),
    ),
    train_cfg=dict(assigner=dict(_delete_=True, type="ATSSAssigner", topk=9, ignore_iof_thr=0.7)),
    viewpoint_head=dict(classes=classes, appearance=dict(in_channels=64, channels=32, levels=1)),
)

load = [*_base_.load[:2], dict(type="Resize", scale=(624, 192), keep_ratio=True)]
train_pipeline = [*load, *_base_.train_pipeline[3:]]
dataset = dict(metainfo=dict(classes=classes))
loader = dict(num_workers=0, persistent_workers=False)
train_dataloader = dict(loader, dataset=dict(dataset, split="train_with_images", holdout=0, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(
    loader, dataset=dict(dataset, split="val_with_images", pipeline=[*load, dict(type="PackViewpointInputs")])
)
# The scene learns from all the training labels, with or without an image.
default_hooks = dict(scene=dict(split="train"))

train_cfg = dict(max_epochs=30, val_interval=1000)
fused = __import__("torch").__version__ >= "2.4"  # Older ones fuse on a GPU only.
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="AdamW", lr=2e-3, weight_decay=0.05, fused=fused), clip_grad=dict(max_norm=10)
)
param_scheduler = [dict(type="RelativeOneCycleLR", pct_start=0.1, by_epoch=False)]
auto_scale_lr = dict(base_batch_size=2)
randomness = dict(seed=0, diff_rank_seed=True)
