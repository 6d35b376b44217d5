"""M-MVOT on a rendered scene, from scratch, in about a minute. It downloads nothing."""

_base_ = ["terrace_cpu.py"]

model = dict(
    backbone=dict(_delete_=True, type="ConvStack", in_channels=3, channels=(16, 32), strides=2, batch_norm=True),
    neck=dict(in_channels=32, channels=(16, 16), kernel_sizes=3, dilations=(1, 2), dropout=0.0),
    head=dict(warmup_steps=200),
)

data_root = "data/SyntheticTerrace/"
test_pipeline = [dict(type="LoadViews", size=(180, 144)), dict(type="PackViews")]
dataset = dict(type="SyntheticTerraceDataset", data_root=data_root, pipeline=test_pipeline)
train_dataloader = dict(dataset=dataset)
val_dataloader = dict(dataset=dataset)
test_dataloader = dict(dataset=dataset)

train_cfg = dict(max_epochs=5, val_interval=5)
optim_wrapper = dict(optimizer=dict(lr=4e-3))
