"""The paper's PPD on FRIDA, which has not been run here."""

_base_ = ["frida.py"]

model = dict(distance="ppd", assignment="greedy", reject=False)
