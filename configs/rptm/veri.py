"""The supplement's Table 1 on VeRi-776."""

_base_ = ["../_base_/reid.py"]

# For IBN-Net's own ImageNet weights, name its file se_resnet101_ibn_a-fabed4e2.pth as `pretrained`.
model = dict(
    backbone=dict(depth=101, last_stride=1, pretrained="resnet101.tv_in1k"),
    head=dict(
        in_channels=2048, num_classes=576, loss=dict(loss_weight=2.0), identity_weight=0.5, dropout=0.2, bn_neck=False
    ),
)

augment = [
    dict(type="RandomFlip", prob=0.5),
    dict(type="ColorJitter", brightness=0.2, contrast=0.15, backend="cv2"),
    dict(type="RandomErasing", erase_prob=0.5, max_area_ratio=0.4, fill_color=(104, 116, 124)),
    dict(type="PackInputs"),
]
load = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=(240, 240))]
train_pipeline = [*load, dict(type="RandomCrop", crop_size=(240, 240), padding=15), *augment]
data_root = "data/VeRi/"
dataset = dict(type="VeRiDataset", data_root=data_root)
# 24 anchors, and their positives.
train_dataloader = dict(batch_size=48, num_workers=8, dataset=dict(dataset, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(num_workers=8, dataset=dict(dataset, pipeline=[*load, dict(type="PackInputs")]))
val_evaluator = test_evaluator = dict(rerank=dict(k1=60, k2=15, lambda_value=0.2))

train_cfg = dict(max_epochs=80)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="SGD", lr=0.005, momentum=0.9, weight_decay=5e-4))
param_scheduler = dict(type="MultiStepLR", milestones=[20, 40, 60], gamma=0.1)
auto_scale_lr = dict(base_batch_size=48)
