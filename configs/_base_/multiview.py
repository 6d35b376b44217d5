"""Loaders, metrics and pictures for multi-view localization. A config adds each dataset's type, root and pipeline."""

_base_ = ["default_runtime.py"]

# The last two are MMEngine's defaults, which mmpretrain's scripts replace unless they are stated.
loader = dict(batch_size=1, num_workers=0, persistent_workers=False, collate_fn=dict(type="pseudo_collate"))
train_dataloader = dict(loader, sampler=dict(type="DefaultSampler", shuffle=True), dataset=dict(split="train"))
val_dataloader = dict(loader, sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(split="val"))
test_dataloader = dict(loader, sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(split="test"))
val_evaluator = dict(type="LocalizationMetric", sweep=True)
test_evaluator = dict(type="LocalizationMetric")
val_cfg = dict()
test_cfg = dict()
auto_scale_lr = dict(enable=False, base_batch_size=1)
visualizer = dict(type="MultiViewVisualizer", vis_backends=[dict(type="LocalVisBackend")])
inferencer = dict(type="MultiViewInferencer")
