"""Loaders, metric and pictures for re-identification. A config adds each dataset's type, root and pipeline."""

_base_ = ["default_runtime.py"]
default_scope = "mmpretrain"

model = dict(
    type="ImageClassifier",
    data_preprocessor=dict(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], to_rgb=True),
    backbone=dict(type="IBNSEResNet"),
    neck=dict(type="GlobalAveragePooling"),
    head=dict(type="ReIDEmbeddingHead", loss=dict(type="RPTMTripletLoss", margin=0.3)),
)

# A batch holds half as many anchors, each with its positive.
train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    persistent_workers=False,
    drop_last=True,
    sampler=dict(type="RPTMSampler", rule="mean"),
    dataset=dict(split="train"),
)
# These datasets have no validation set: a run ends by scoring the test set, and chooses no checkpoint by it.
test_dataloader = dict(
    batch_size=100,
    num_workers=0,
    persistent_workers=False,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(split="test"),
)
val_dataloader = test_dataloader
val_evaluator = test_evaluator = dict(type="ReIDRankingMetric", rerank=dict(k1=20, k2=6, lambda_value=0.3))
train_cfg = dict(by_epoch=True, val_interval=1000)
val_cfg = dict()
test_cfg = dict()
auto_scale_lr = dict(enable=False, base_batch_size=32)

custom_hooks = [dict(type="ReIDCheckHook")]
default_hooks = dict(visualization=dict(type="DrawRankingsHook"))
visualizer = dict(type="ReIDVisualizer", vis_backends=[dict(type="LocalVisBackend")])
inferencer = dict(type="ReIDInferencer")
