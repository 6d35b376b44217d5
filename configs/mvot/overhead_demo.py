"""M-MVOT under three ceiling fisheyes in a rendered room, from scratch, in about a minute. It downloads nothing."""

_base_ = ["demo.py"]

data_root = "data/SyntheticOverhead/"
test_pipeline = [dict(type="LoadViews", size=(192, 192)), dict(type="PackViews")]
dataset = dict(type="SyntheticOverheadDataset", data_root=data_root, pipeline=test_pipeline)
train_dataloader = dict(dataset=dataset)
val_dataloader = dict(dataset=dataset)
test_dataloader = dict(dataset=dataset)
