"""The paper's PSTD on FRIDA, which has not been run here."""

_base_ = ["frida.py"]

model = dict(distance="pstd", assignment="greedy", reject=False, prior=dict(person_height=1.70))
