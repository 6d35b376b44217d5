"""A COCO-trained RetinaNet as it is. Only the viewpoint head learns."""

_base_ = ["retinanet_r18_kitti.py"]

load_from = (
    "https://download.openmmlab.com/mmdetection/v2.0/retinanet/retinanet_r18_fpn_1x_coco/"
    "retinanet_r18_fpn_1x_coco_20220407_171055-614fd399.pth"
)
classes = ["Car", "Pedestrian"]
model = dict(
    freeze_detector=True,
    class_map=dict(Car=[2], Pedestrian=[0]),
    backbone=dict(init_cfg=None),
    bbox_head=dict(num_classes=80),
    viewpoint_head=dict(classes=classes),
)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(metainfo=dict(classes=classes)))
