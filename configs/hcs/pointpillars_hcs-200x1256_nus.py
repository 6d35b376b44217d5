"""Table 1, row 2: pillars of 0.25 m x 0.005 rad. The head has the map of row 1."""

_base_ = ["pointpillars_hcs-200x784_nus.py"]

model = dict(
    data_preprocessor=dict(
        grid=dict(bins=(200, 1256, 1)),
        voxel_layer=dict(point_cloud_range=[-50.4, -50.4, -5, 50.4, 50.4, 3], voxel_size=[0.2, 0.2, 8]),
    ),
    pts_bbox_head=dict(
        anchor_generator=dict(
            ranges=[[-50.4, -50.4, z, 50.4, 50.4, z] for *_, z in _base_.model.pts_bbox_head.anchor_generator.ranges]
        )
    ),
)
