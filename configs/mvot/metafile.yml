Collections:
  - Name: MVOT
    Paper:
      Title: Mahalanobis Distance-based Multi-view Optimal Transport for Multi-view Crowd Localization
      URL: https://arxiv.org/abs/2409.01726
    README: configs/mvot/README.md

Models:
  - Name: mvot_ablations_e_mvot
    In Collection: MVOT
    Config: configs/mvot/ablations/e_mvot.py
  - Name: mvot_ablations_e_ot
    In Collection: MVOT
    Config: configs/mvot/ablations/e_ot.py
  - Name: mvot_ablations_ed_mvot
    In Collection: MVOT
    Config: configs/mvot/ablations/ed_mvot.py
  - Name: mvot_ablations_ed_ot
    In Collection: MVOT
    Config: configs/mvot/ablations/ed_ot.py
  - Name: mvot_ablations_m_confidence
    In Collection: MVOT
    Config: configs/mvot/ablations/m_confidence.py
  - Name: mvot_ablations_m_ot
    In Collection: MVOT
    Config: configs/mvot/ablations/m_ot.py
  - Name: mvot_ablations_m_soft
    In Collection: MVOT
    Config: configs/mvot/ablations/m_soft.py
  - Name: mvot_ablations_mv_mvot
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_mvot.py
  - Name: mvot_ablations_mv_mvot_1-1p5
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_mvot_1-1p5.py
  - Name: mvot_ablations_mv_mvot_1-2
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_mvot_1-2.py
  - Name: mvot_ablations_mv_mvot_1p2-1
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_mvot_1p2-1.py
  - Name: mvot_ablations_mv_mvot_1p5-1
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_mvot_1p5-1.py
  - Name: mvot_ablations_mv_mvot_2-1
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_mvot_2-1.py
  - Name: mvot_ablations_mv_ot
    In Collection: MVOT
    Config: configs/mvot/ablations/mv_ot.py
  - Name: mvot_ablations_mvdetr_mse
    In Collection: MVOT
    Config: configs/mvot/ablations/mvdetr_mse.py
  - Name: mvot_ablations_shot_mse
    In Collection: MVOT
    Config: configs/mvot/ablations/shot_mse.py
  - Name: mvot_ablations_shot_mvot
    In Collection: MVOT
    Config: configs/mvot/ablations/shot_mvot.py
  - Name: mvot_cvcs
    In Collection: MVOT
    Config: configs/mvot/cvcs.py
  - Name: mvot_cvcs_pretrain
    In Collection: MVOT
    Config: configs/mvot/cvcs_pretrain.py
  - Name: mvot_demo
    In Collection: MVOT
    Config: configs/mvot/demo.py
  - Name: mvot_multiviewx
    In Collection: MVOT
    Config: configs/mvot/multiviewx.py
  - Name: mvot_multiviewx_pretrain
    In Collection: MVOT
    Config: configs/mvot/multiviewx_pretrain.py
  - Name: mvot_overhead_demo
    In Collection: MVOT
    Config: configs/mvot/overhead_demo.py
  - Name: mvot_own_rig
    In Collection: MVOT
    Config: configs/mvot/own_rig.py
  - Name: mvot_terrace_e_mvot
    In Collection: MVOT
    Config: configs/mvot/terrace/e_mvot.py
  - Name: mvot_terrace_focal
    In Collection: MVOT
    Config: configs/mvot/terrace/focal.py
  - Name: mvot_terrace_height_selection
    In Collection: MVOT
    Config: configs/mvot/terrace/height_selection.py
  - Name: mvot_terrace_mse
    In Collection: MVOT
    Config: configs/mvot/terrace/mse.py
  - Name: mvot_terrace_shadow_transformer
    In Collection: MVOT
    Config: configs/mvot/terrace/shadow_transformer.py
  - Name: mvot_terrace_cpu
    In Collection: MVOT
    Config: configs/mvot/terrace_cpu.py
  - Name: mvot_wildtrack
    In Collection: MVOT
    Config: configs/mvot/wildtrack.py
  - Name: mvot_wildtrack_focal
    In Collection: MVOT
    Config: configs/mvot/wildtrack_focal.py
  - Name: mvot_wildtrack_mvdet
    In Collection: MVOT
    Config: configs/mvot/wildtrack_mvdet.py
  - Name: mvot_wildtrack_pretrain
    In Collection: MVOT
    Config: configs/mvot/wildtrack_pretrain.py
