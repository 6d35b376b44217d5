"""Table 1, row 1: Cartesian pillars of 0.2 m."""

_base_ = ["pointpillars_hcs-200x1256_nus.py"]

model = dict(data_preprocessor=dict(grid=None))
