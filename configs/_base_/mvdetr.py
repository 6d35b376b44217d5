"""MVDeTr with SHOT's height selection under M-MVOT, and the paper's schedule, for images of 720 x 1280."""

_base_ = ["multiview.py"]

model = dict(
    type="MultiViewDetector",
    backbone=dict(type="TimmFeatures", name="resnet18.a1_in1k", options=dict(output_stride=8)),
    neck=dict(type="ConvStack", in_channels=512, channels=(128,), kernel_sizes=1),
    view_head=dict(type="ViewFocalHead", in_channels=128),
    projector=dict(type="HeightSelectionProjector", in_channels=128, heights=(0.0, 0.1, 0.2, 0.3)),
    fusion=dict(type="ShadowTransformerFusion", in_channels=128),
    head=dict(
        type="MVOTHead",
        in_channels=128,
        offsets=True,
        loss=dict(type="MVOTLoss", cost="M", fusion="closest", alpha=0.05, tau=1.0),
    ),
    cell_size=0.1,
)

load_views = dict(type="LoadViews", size=(1280, 720))
train_pipeline = [load_views, dict(type="RandomViewAffine"), dict(type="PackViews")]
test_pipeline = [load_views, dict(type="PackViews")]
# The paper trains on all training frames, so validation here only shows how well they are fitted.
train_dataloader = dict(num_workers=4, dataset=dict(split="trainval", pipeline=train_pipeline))
val_dataloader = dict(num_workers=4, dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(num_workers=4, dataset=dict(pipeline=test_pipeline))
test_evaluator = dict(distances=(0.4, 0.5, 0.6))

train_cfg = dict(by_epoch=True, max_epochs=120, val_interval=10)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="Adam", lr=1e-4, weight_decay=1e-4))
param_scheduler = dict(type="RelativeOneCycleLR", div_factor=10, final_div_factor=1, by_epoch=False)
