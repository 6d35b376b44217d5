"""mmdet3d's PointPillars on HCS pillars, from mmdet3d's info files. The paper has no KITTI grid: this one is ours."""

_base_ = ["mmdet3d::pointpillars/pointpillars_hv_secfpn_8xb6-160e_kitti-3d-3class.py"]
custom_imports = dict(imports=["mvgeo_plugin"])

# The azimuth leaves room for the stock augmentation, which turns the camera's view by up to 45 degrees.
model = dict(
    data_preprocessor=dict(
        type="HCSDataPreprocessor", grid=dict(radius=(2, 71.12), azimuth=(-1.52, 1.52), bins=(432, 608, 1))
    ),
    voxel_encoder=dict(_delete_=True, type="HCSVoxelEncoder"),
    middle_encoder=dict(_delete_=True, type="HCSPillarScatter"),
    neck=dict(_delete_=True, type="CartesianNeck", neck=_base_.model.neck),
)
val_evaluator = test_evaluator = dict(_delete_=True, type="KittiLidarMetric")

# Optional: checked scans, checkpoints to resume from, pictures without a display, and `mvgeo infer`.
custom_hooks = [dict(type="LidarCheckHook")]
default_hooks = dict(
    checkpoint=dict(interval=1, max_keep_ckpts=2), visualization=dict(_delete_=True, type="DrawPredictionsHook")
)
visualizer = dict(_delete_=True, type="LidarVisualizer", vis_backends=[dict(type="LocalVisBackend")])
inferencer = dict(type="LidarInferencer")
