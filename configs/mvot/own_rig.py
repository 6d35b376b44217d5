"""M-MVOT for a rig of your own, with any number of cameras. Point --data-root at its scene file."""

_base_ = ["terrace_cpu.py"]

data_root = "data/own_rig/"
test_pipeline = [dict(type="LoadViews", max_side=640), dict(type="PackViews")]
train_pipeline = [dict(type="SampleCameras", drop=0.1), *test_pipeline]
dataset = dict(type="SceneDataset", data_root=data_root, pipeline=test_pipeline)
train_dataloader = dict(dataset=dict(dataset, pipeline=train_pipeline))
val_dataloader = dict(dataset=dataset)
test_dataloader = dict(dataset=dataset)
