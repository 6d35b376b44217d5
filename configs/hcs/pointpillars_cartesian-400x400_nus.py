"""Table 1, row 3: Cartesian pillars of 0.25 m."""

_base_ = ["pointpillars_hcs-200x784_nus.py"]

model = dict(data_preprocessor=dict(grid=None))
