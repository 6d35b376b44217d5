"""mmdet3d's CenterPoint-pillar on HCS pillars, with its own head."""

_base_ = ["mmdet3d::centerpoint/centerpoint_pillar02_second_secfpn_8xb4-cyclic-20e_nus-3d.py"]
custom_imports = dict(imports=["mvgeo_plugin"])

model = dict(
    data_preprocessor=dict(type="HCSDataPreprocessor", grid=dict(radius=(0, 50), bins=(200, 1256, 1))),
    pts_voxel_encoder=dict(_delete_=True, type="HCSVoxelEncoder", in_channels=5),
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
