"""Table 1, row 4: mmdet3d's PointPillars on pillars of 0.25 m x 0.008 rad, in 784 bins to suit the stride."""

_base_ = ["mmdet3d::pointpillars/pointpillars_hv_secfpn_sbn-all_8xb4-2x_nus-3d.py"]
custom_imports = dict(imports=["mvgeo_plugin"])

model = dict(
    data_preprocessor=dict(type="HCSDataPreprocessor", grid=dict(radius=(0, 50), bins=(200, 784, 1))),
    pts_voxel_encoder=dict(
        _delete_=True, type="HCSVoxelEncoder", feat_channels=(64, 64), norm_cfg=_base_.model.pts_voxel_encoder.norm_cfg
    ),
    pts_middle_encoder=dict(_delete_=True, type="HCSPillarScatter"),
    pts_neck=dict(_delete_=True, type="CartesianNeck", neck=_base_.model.pts_neck),
)

# Optional: checked scans, checkpoints to resume from, pictures without a display, and `mvgeo infer`.
custom_hooks = [dict(type="LidarCheckHook")]
default_hooks = dict(
    checkpoint=dict(interval=1, max_keep_ckpts=2), visualization=dict(_delete_=True, type="DrawPredictionsHook")
)
visualizer = dict(_delete_=True, type="LidarVisualizer", vis_backends=[dict(type="LocalVisBackend")])
inferencer = dict(type="LidarInferencer")
