"""The supplement's Table 1 on VehicleID, scored on its 800 test vehicles. `test_size` chooses 1600 or 2400."""

_base_ = ["veri.py"]

model = dict(head=dict(num_classes=13164))

data_root = "data/VehicleID/"
dataset = dict(type="VehicleIDDataset", data_root=data_root)
train_dataloader = dict(dataset=dataset)
val_dataloader = test_dataloader = dict(dataset=dict(dataset, test_size=800))
val_evaluator = test_evaluator = dict(rerank=None)

train_cfg = dict(max_epochs=40)
param_scheduler = dict(milestones=[10, 20, 30])
