Collections:
  - Name: RPTM
    Paper:
      Title: "Relation Preserving Triplet Mining for Stabilising the Triplet Loss in Re-identification Systems"
      URL: https://arxiv.org/abs/2110.07933
    README: configs/rptm/README.md

Models:
  - Name: rptm_duke_triplet-0p5
    In Collection: RPTM
    Config: configs/rptm/ablations/duke_triplet-0p5.py
  - Name: rptm_duke_triplet-1
    In Collection: RPTM
    Config: configs/rptm/ablations/duke_triplet-1.py
  - Name: rptm_veri_triplet-0p5
    In Collection: RPTM
    Config: configs/rptm/ablations/veri_triplet-0p5.py
  - Name: rptm_veri_triplet-1
    In Collection: RPTM
    Config: configs/rptm/ablations/veri_triplet-1.py
  - Name: rptm_deepsort_mot17
    In Collection: RPTM
    Config: configs/rptm/deepsort_mot17.py
  - Name: rptm_demo
    In Collection: RPTM
    Config: configs/rptm/demo.py
  - Name: rptm_duke
    In Collection: RPTM
    Config: configs/rptm/duke.py
  - Name: rptm_market1501
    In Collection: RPTM
    Config: configs/rptm/market1501.py
  - Name: rptm_market1501_cpu
    In Collection: RPTM
    Config: configs/rptm/market1501_cpu.py
  - Name: rptm_msmt17
    In Collection: RPTM
    Config: configs/rptm/msmt17.py
  - Name: rptm_own_images
    In Collection: RPTM
    Config: configs/rptm/own_images.py
  - Name: rptm_vehicle_2cam_cpu
    In Collection: RPTM
    Config: configs/rptm/vehicle_2cam_cpu.py
  - Name: rptm_vehicleid
    In Collection: RPTM
    Config: configs/rptm/vehicleid.py
  - Name: rptm_veri
    In Collection: RPTM
    Config: configs/rptm/veri.py
