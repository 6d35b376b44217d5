"""CVCNet with the supplement's recipe, on the data pipeline of mmdet3d's CenterPoint. See docs/cvcnet.md."""

_base_ = ["centerpoint_hcs-pillar_nus.py"]

groups = [
    ["car"],
    ["truck", "construction_vehicle"],
    ["bus", "trailer"],
    ["barrier"],
    ["motorcycle", "bicycle"],
    ["pedestrian", "traffic_cone"],
]
model = dict(
    _delete_=True,
    type="CVCNet",
    data_preprocessor=dict(
        type="HCSDataPreprocessor",
        grid=dict(radius=(0.5, 51.1), elevation=(-1.3, 0.8), z=(-5, 3), bins=(506, 2096, 168)),
    ),
    voxel_encoder=dict(type="HCSVoxelEncoder", in_channels=5, feat_channels=()),
    middle_encoder=dict(type="HCSSparseEncoder", channels=(16, 32, 64, 128), blocks=2),
    bev_branch=dict(fold_channels=(128,), channels=128, blocks=5),
    range_branch=dict(fold_channels=(32, 32, 32), channels=64, blocks=5, boxes=False),
    consistency=dict(weight=1.0, per_class=False, inputs="probabilities"),
    bbox_head=dict(type="HotspotHead", classes=_base_.class_names, groups=groups, coder=dict(velocity=True)),
    local_frame=False,
    train_cfg=dict(alpha=0.25, gamma=2.0, velocity_weight=0.5, box_weight=0.25),
    test_cfg=dict(nms_pre=1000, score_thr=0.1, nms_thr=0.2, max_num=80),
)

train_pipeline = _base_.train_pipeline
train_pipeline[4].translation_std = [0.2, 0.2, 0.2]
train_dataloader = dict(batch_size=5, dataset=dict(dataset=dict(pipeline=train_pipeline)))

# The supplement's peak rate is high: related detectors use 0.001 to 0.01.
optim_wrapper = dict(optimizer=dict(lr=0.04, betas=(0.95, 0.99)))
param_scheduler = [
    dict(type="RelativeOneCycleLR", pct_start=0.4, div_factor=10, by_epoch=False),
    dict(type="OneCycleMomentum", pct_start=0.4, least=0.85, by_epoch=False),
]
auto_scale_lr = dict(base_batch_size=5)
