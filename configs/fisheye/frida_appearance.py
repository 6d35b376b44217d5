"""The paper's baseline on FRIDA, which has not been run here: ResNet-50, cosine, greedy. The weights are ImageNet's."""

_base_ = ["frida.py"]

model = dict(
    distance="appearance",
    assignment="greedy",
    reject=False,
    appearance=dict(model=dict(type="TimmFeatures", name="resnet50.a1_in1k")),
)
