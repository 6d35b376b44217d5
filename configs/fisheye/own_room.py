"""Your own room: `cameras.json`, `detections.csv` and any `images/`. Testing and inference need no training."""

_base_ = ["../_base_/default_runtime.py"]

model = dict(type="GeometricMatcher")

data_root = "data/room/"
loader = dict(
    batch_size=512,
    persistent_workers=False,  # mmpretrain's train.py turns it on unless it is stated.
    collate_fn=dict(type="pseudo_collate"),
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(type="RoomDataset", data_root=data_root),
)
train_dataloader = loader
test_dataloader = loader
test_evaluator = dict(type="MatchingMetric")
test_cfg = dict()

# Training fits the prior to the boxes that have person ids. It takes one pass and no gradients.
train_cfg = dict(by_epoch=True, max_epochs=1)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.0))
custom_hooks = [dict(type="PriorFitHook")]

visualizer = dict(type="RoomVisualizer", vis_backends=[dict(type="LocalVisBackend")])
inferencer = dict(type="RoomInferencer")
