"""MVDet (Hou, Zheng and Gould, ECCV 2020) on Wildtrack, as a baseline."""

_base_ = ["wildtrack.py"]

model = dict(
    backbone=dict(pretrained=False),
    neck=None,
    view_head=dict(_delete_=True, type="ViewMSEHead", in_channels=512),
    projector=None,
    fusion=dict(_delete_=True, type="ConcatFusion", num_cameras=7),
    ground_neck=dict(type="ConvStack", in_channels=7 * 512 + 2, channels=(512, 512), dilations=(1, 2)),
    head=dict(_delete_=True, type="GroundMSEHead", in_channels=512, kernel_size=3, dilation=4),
)
load_from = None

train_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
train_cfg = dict(max_epochs=10, val_interval=5)
optim_wrapper = dict(optimizer=dict(type="SGD", lr=0.1, momentum=0.5, weight_decay=5e-4))
param_scheduler = dict(_delete_=True, type="RelativeOneCycleLR", by_epoch=False)
