Collections:
  - Name: MVOT
    Paper:
      Title: Mahalanobis Distance-based Multi-view Optimal Transport for Multi-view Crowd Localization
      URL: https://arxiv.org/abs/2409.01726
    README: configs/mvot/README.md

Models:
  - Name: mvot_demo
    In Collection: MVOT
    Config: configs/mvot/demo.py
  - Name: mvot_terrace_cpu
    In Collection: MVOT
    Config: configs/mvot/terrace_cpu.py
    Metadata:
      Training Data: Terrace
