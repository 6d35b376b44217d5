Collections:
  - Name: HCS
    Paper:
      Title: "Every View Counts: Cross-View Consistency in 3D Object Detection with Hybrid-Cylindrical-Spherical Voxelization"
    README: configs/hcs/README.md

Models:
  - Name: hcs_centerpoint_hcs-pillar_nus
    In Collection: HCS
    Config: configs/hcs/centerpoint_hcs-pillar_nus.py
  - Name: hcs_cvcnet_bev-only_nus
    In Collection: HCS
    Config: configs/hcs/cvcnet_bev-only_nus.py
  - Name: hcs_cvcnet_demo
    In Collection: HCS
    Config: configs/hcs/cvcnet_demo.py
  - Name: hcs_cvcnet_kitti
    In Collection: HCS
    Config: configs/hcs/cvcnet_kitti.py
  - Name: hcs_cvcnet_kitti_cpu
    In Collection: HCS
    Config: configs/hcs/cvcnet_kitti_cpu.py
  - Name: hcs_cvcnet_kitti_cpu_bev-only
    In Collection: HCS
    Config: configs/hcs/cvcnet_kitti_cpu_bev-only.py
  - Name: hcs_cvcnet_kitti_cpu_no-consistency
    In Collection: HCS
    Config: configs/hcs/cvcnet_kitti_cpu_no-consistency.py
  - Name: hcs_cvcnet_no-consistency_nus
    In Collection: HCS
    Config: configs/hcs/cvcnet_no-consistency_nus.py
  - Name: hcs_cvcnet_nus
    In Collection: HCS
    Config: configs/hcs/cvcnet_nus.py
  - Name: hcs_demo
    In Collection: HCS
    Config: configs/hcs/demo.py
  - Name: hcs_hotspot_hcs-pillar_nus
    In Collection: HCS
    Config: configs/hcs/hotspot_hcs-pillar_nus.py
  - Name: hcs_kitti_cpu
    In Collection: HCS
    Config: configs/hcs/kitti_cpu.py
  - Name: hcs_kitti_cpu_cartesian
    In Collection: HCS
    Config: configs/hcs/kitti_cpu_cartesian.py
  - Name: hcs_kitti_cpu_hotspot
    In Collection: HCS
    Config: configs/hcs/kitti_cpu_hotspot.py
  - Name: hcs_pointpillars_cartesian-400x400_nus
    In Collection: HCS
    Config: configs/hcs/pointpillars_cartesian-400x400_nus.py
  - Name: hcs_pointpillars_cartesian-504x504_nus
    In Collection: HCS
    Config: configs/hcs/pointpillars_cartesian-504x504_nus.py
  - Name: hcs_pointpillars_hcs-200x1256_nus
    In Collection: HCS
    Config: configs/hcs/pointpillars_hcs-200x1256_nus.py
  - Name: hcs_pointpillars_hcs-200x784_nus
    In Collection: HCS
    Config: configs/hcs/pointpillars_hcs-200x784_nus.py
  - Name: hcs_pointpillars_hcs_kitti-infos
    In Collection: HCS
    Config: configs/hcs/pointpillars_hcs_kitti-infos.py
  - Name: hcs_pointpillars_hcs_kitti
    In Collection: HCS
    Config: configs/hcs/pointpillars_hcs_kitti.py
