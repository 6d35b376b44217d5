"""M-MVOT on Terrace, sized for two CPU cores."""

_base_ = ["../_base_/multiview.py"]

model = dict(
    type="MultiViewDetector",
    backbone=dict(
        type="FrozenBackbone",
        backbone=dict(type="TimmFeatures", name="resnet18.a1_in1k", out_indices=(2,)),
    ),
    neck=dict(
        type="ConvStack",
        in_channels=128,
        channels=(32, 32, 16),
        kernel_sizes=(1, 3, 3),
        dilations=(1, 1, 2),
        batch_norm=True,
        dropout=0.3,
    ),
    projector=dict(type="GroundProjector", heights=(0.0, 0.5, 1.0, 1.5)),
    fusion=dict(type="PooledFusion", mode="mean"),
    ground_neck=dict(
        type="ConvStack",
        in_channels=64,
        channels=(32, 32, 32, 32),
        kernel_sizes=(1, 3, 3, 3),
        dilations=(1, 1, 2, 4),
    ),
    head=dict(type="MVOTHead", in_channels=32, loss=dict(type="MVOTLoss", cost="M", alpha=1.0), warmup_steps=250),
    cell_size=0.1,
)

data_root = "data/Terrace/"
test_pipeline = [dict(type="LoadViews"), dict(type="PackViews")]
train_pipeline = [dict(type="SampleCameras", drop=0.1), *test_pipeline]
train_dataloader = dict(dataset=dict(type="TerraceDataset", data_root=data_root, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(type="TerraceDataset", data_root=data_root, pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(type="TerraceDataset", data_root=data_root, pipeline=test_pipeline))

train_cfg = dict(by_epoch=True, max_epochs=12, val_interval=4)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.1),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = dict(type="RelativeOneCycleLR", pct_start=0.1, by_epoch=False)
