"""An IBN-SE ResNet-18 for a few thousand crops of people, sized for ten minutes of two CPU cores."""

_base_ = ["../_base_/reid.py"]

model = dict(
    backbone=dict(depth=18, pretrained="resnet18.a1_in1k"),
    head=dict(in_channels=512, num_classes=751),
)

load = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=(64, 128))]
train_pipeline = [
    *load,
    dict(type="RandomFlip", prob=0.5),
    dict(type="RandomCrop", crop_size=(128, 64), padding=5),
    dict(type="PackInputs"),
]
data_root = "data/Market-1501/"
dataset = dict(type="Market1501Dataset", data_root=data_root)
train_dataloader = dict(dataset=dict(dataset, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, pipeline=[*load, dict(type="PackInputs")]))

train_cfg = dict(max_epochs=6)
fused = __import__("torch").__version__ >= "2.4"  # Older ones fuse on a GPU only.
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.05, fused=fused))
param_scheduler = dict(type="RelativeOneCycleLR", pct_start=0.1, by_epoch=False)
