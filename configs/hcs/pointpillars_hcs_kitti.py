"""The same model and schedule, straight from KITTI's own folder."""

_base_ = ["pointpillars_hcs_kitti-infos.py"]

load = [dict(type="LoadPointsFromFile", coord_type="LIDAR", load_dim=4, use_dim=4), dict(type="KeepCameraView")]
train_pipeline = [
    *load,
    dict(type="LoadAnnotations3D"),
    dict(type="PasteObjects", count=40),
    dict(type="RandomFlip3D", flip_ratio_bev_horizontal=0.5, sync_2d=False),
    dict(type="GlobalRotScaleTrans", rot_range=[-0.785, 0.785], scale_ratio_range=[0.95, 1.05]),
    dict(type="ObjectRangeFilter", point_cloud_range=_base_.point_cloud_range),
    dict(type="Pack3DDetInputs", keys=["points", "gt_labels_3d", "gt_bboxes_3d"]),
]
test_pipeline = [*load, dict(type="Pack3DDetInputs", keys=["points"])]

dataset = dict(
    _delete_=True, type="KittiLidarDataset", data_root=_base_.data_root, metainfo=_base_.metainfo, box_type_3d="LiDAR"
)
train_dataloader = dict(dataset=dict(dataset=dict(dataset, split="train", pipeline=train_pipeline)))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, split="val", pipeline=test_pipeline, test_mode=True))
