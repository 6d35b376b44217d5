Collections:
  - Name: Scene-driven viewpoint
    README: configs/viewpoint/README.md

Models:
  - Name: viewpoint_demo
    In Collection: Scene-driven viewpoint
    Config: configs/viewpoint/demo.py
  - Name: viewpoint_kitti_cpu
    In Collection: Scene-driven viewpoint
    Config: configs/viewpoint/kitti_cpu.py
  - Name: viewpoint_retinanet_r18_frozen-coco_kitti
    In Collection: Scene-driven viewpoint
    Config: configs/viewpoint/retinanet_r18_frozen-coco_kitti.py
  - Name: viewpoint_retinanet_r18_kitti
    In Collection: Scene-driven viewpoint
    Config: configs/viewpoint/retinanet_r18_kitti.py
  - Name: viewpoint_retinanet_r18_kitti_published
    In Collection: Scene-driven viewpoint
    Config: configs/viewpoint/retinanet_r18_kitti_published.py
