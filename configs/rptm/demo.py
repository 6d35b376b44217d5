"""A small IBN-SE ResNet on painted vans, from scratch, in about a minute. It downloads nothing."""

_base_ = ["market1501_cpu.py"]

model = dict(
    backbone=dict(pretrained=None, stem_channels=16, base_channels=16, se_reduction=4),
    head=dict(in_channels=128, num_classes=120),
)

load = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=(48, 48))]
train_pipeline = [*load, dict(type="RandomCrop", crop_size=(48, 48), padding=2), dict(type="PackInputs")]
data_root = "data/SyntheticVeRi/"
dataset = dict(type="SyntheticVeRiDataset", data_root=data_root)
train_dataloader = dict(dataset=dict(dataset, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, pipeline=[*load, dict(type="PackInputs")]))
val_evaluator = test_evaluator = dict(rerank=dict(k1=8, k2=3))

train_cfg = dict(max_epochs=12)
optim_wrapper = dict(optimizer=dict(lr=5e-3))
headline_scores = "mAP|rank1$"
