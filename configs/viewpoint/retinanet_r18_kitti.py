"""mmdet's RetinaNet with viewpoints, trained on KITTI. The poster's detectors were DPMs: this recipe is ours."""

_base_ = ["mmdet::retinanet/retinanet_r18_fpn_1x_coco.py"]
custom_imports = dict(imports=["mvgeo_plugin"])

classes = ["Car", "Pedestrian", "Cyclist"]
# KITTI's commonest P2, for images that come without a calibration.
calibration = [[721.5377, 0, 609.5593, 44.85728], [0, 721.5377, 172.854, 0.2163791], [0, 0, 1, 0.002745884]]
model = dict(
    type="ViewpointDetector",
    base_type="RetinaNet",
    viewpoint_head=dict(
        type="SceneViewpointHead",
        classes=classes,
        appearance=dict(in_channels=256),
        calibration=calibration,
        calibration_size=(1242, 375),
    ),
    bbox_head=dict(num_classes=len(classes)),
    train_cfg=dict(assigner=dict(ignore_iof_thr=0.5)),
)

load = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadViewpointAnnotations"),
    dict(type="Resize", scale=(1600, 512), keep_ratio=True),
]
train_pipeline = [*load, dict(type="RandomFlip", prob=0.5), dict(type="PackViewpointInputs")]
test_pipeline = [*load, dict(type="PackViewpointInputs")]
data_root = "data/kitti/"
dataset = dict(_delete_=True, type="KittiViewpointDataset", data_root=data_root, metainfo=dict(classes=classes))
train_dataloader = dict(dataset=dict(dataset, split="train", holdout=0.2, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, split="val", test_mode=True, pipeline=test_pipeline))
val_evaluator = test_evaluator = dict(_delete_=True, type="KittiViewpointMetric")

# All but the first are optional: pictures with headings, and `mvgeo infer`.
default_hooks = dict(
    scene=dict(type="SceneFitHook"),
    checkpoint=dict(max_keep_ckpts=2),
    visualization=dict(_delete_=True, type="DrawPredictionsHook"),
)
visualizer = dict(_delete_=True, type="ViewpointVisualizer", vis_backends=[dict(type="LocalVisBackend")])
inferencer = dict(type="ViewpointInferencer")
