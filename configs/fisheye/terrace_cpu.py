"""Terrace's labelled boxes in four pinhole cameras. They are 2 m tall, so fit the prior before testing."""

_base_ = ["own_room.py"]

data_root = "data/Terrace/"
dataset = dict(type="LabelledViewsDataset", data_root=data_root, unit="mm")
train_dataloader = dict(dataset=dict(dataset, frames=(None, 2515)))
test_dataloader = dict(dataset=dict(dataset, frames=(2516, None)))
