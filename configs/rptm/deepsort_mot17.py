"""mmdet's DeepSORT with a model of ours as its `reid`. It needs `pip install motmetrics`."""

_base_ = ["mmdet::deepsort/deepsort_faster-rcnn_r50_fpn_8xb2-4e_mot17halftrain_test-mot17halfval.py"]
custom_imports = dict(imports=["mvgeo_plugin"])

model = dict(
    reid=dict(
        _delete_=True,
        type="TrackerReID",
        config="rptm/market1501_cpu.py",
        checkpoint="work_dirs/market1501_cpu/epoch_6.pth",
    ),
    # The stock threshold of 2 would accept any two unit vectors.
    tracker=dict(reid=dict(img_scale=(128, 64), match_score_thr=1.1)),
)
