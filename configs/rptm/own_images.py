"""An IBN-SE ResNet-18 for images of your own: train/<identity>/*.jpg and test/<identity>/*.jpg, or lists."""

_base_ = ["market1501_cpu.py"]

# Any number at or above that of the training identities will do.
model = dict(head=dict(num_classes=5000))

load = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=(112, 112))]
train_pipeline = [
    *load,
    dict(type="RandomFlip", prob=0.5),
    dict(type="RandomCrop", crop_size=(112, 112), padding=6),
    dict(type="PackInputs"),
]
data_root = "data/own_images/"
dataset = dict(type="ReIDFolderDataset", data_root=data_root)
train_dataloader = dict(dataset=dict(dataset, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, pipeline=[*load, dict(type="PackInputs")]))
train_cfg = dict(max_epochs=10)
