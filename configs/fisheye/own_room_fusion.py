"""Your own room, by location and the looks of the boxes in `images/`, from an ImageNet ResNet-50."""

_base_ = ["own_room.py"]

model = dict(distance="fusion", appearance=dict(model=dict(type="TimmFeatures", name="resnet50.a1_in1k")))
