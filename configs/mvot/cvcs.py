"""The paper's M-MVOT on CVCS, in MVDet's network. Train cvcs_pretrain.py first.

The cell size, the pooling and the optimizer are our choice.
"""

_base_ = ["../_base_/multiview.py"]

model = dict(
    type="MultiViewDetector",
    backbone=dict(type="TimmFeatures", name="resnet18.a1_in1k", options=dict(output_stride=8)),
    # CVCS labels one point of each person, which its reader gives as the foot of a box without size.
    view_head=dict(type="ViewMSEHead", in_channels=512, parts=("foot",)),
    fusion=dict(type="PooledFusion", mode="max"),
    ground_neck=dict(type="ConvStack", in_channels=512, channels=(512, 512), dilations=(1, 2)),
    head=dict(
        type="MVOTHead",
        in_channels=512,
        kernel_size=3,
        dilation=4,
        loss=dict(type="MVOTLoss", cost="M", fusion="closest", alpha=1.0, tau=1.0),
    ),
    cell_size=0.2,
)
load_from = "work_dirs/cvcs_pretrain/epoch_10.pth"

data_root = "data/CVCS/"
test_pipeline = [dict(type="LoadViews", size=(1280, 720)), dict(type="PackViews")]
train_pipeline = [dict(type="CropGround", size=(40.0, 40.0)), *test_pipeline]
dataset = dict(type="CVCSDataset", data_root=data_root, cameras=5, draws=5, pipeline=test_pipeline)
train_dataloader = dict(
    num_workers=4,
    sampler=dict(_delete_=True, type="SceneFrameSampler", frames_per_scene=10),
    dataset=dict(dataset, split="trainval", pipeline=train_pipeline),
)
val_dataloader = dict(num_workers=4, dataset=dict(dataset, draws=1))
test_dataloader = dict(num_workers=4, dataset=dataset)

train_cfg = dict(by_epoch=True, max_epochs=300, val_interval=20)
optim_wrapper = dict(type="OptimWrapper", optimizer=dict(type="Adam", lr=1e-4, weight_decay=1e-4))
param_scheduler = dict(type="RelativeOneCycleLR", div_factor=10, final_div_factor=1, by_epoch=False)
