"""The supplement's Table 1 on DukeMTMC-reID."""

_base_ = ["veri.py"]

model = dict(head=dict(num_classes=702))

load = [dict(type="LoadImageFromFile"), dict(type="Resize", scale=(150, 300))]
train_pipeline = [*load, dict(type="RandomCrop", crop_size=(300, 150), padding=12), *_base_.augment]
data_root = "data/DukeMTMC-reID/"
dataset = dict(type="DukeMTMCDataset", data_root=data_root)
train_dataloader = dict(dataset=dict(dataset, pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(dataset, pipeline=[*load, dict(type="PackInputs")]))
val_evaluator = test_evaluator = dict(rerank=dict(k1=20, k2=10, lambda_value=0.2))
