"""Location and an RPTM model's features on FRIDA, which has not been run here. Train rptm/market1501.py first."""

_base_ = ["frida.py"]

model = dict(
    distance="fusion",
    appearance=dict(config="rptm/market1501.py", checkpoint="work_dirs/market1501/epoch_80.pth"),
)
